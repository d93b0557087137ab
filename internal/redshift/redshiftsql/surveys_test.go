package redshiftsql_test

import (
	"testing"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestPackedSurveysStayPrivate(t *testing.T) {
	const survey redshiftsql.Statement = "SELECT 1"
	check.Equal(t, false, redshiftsql.PackSurvey(survey).IsPrivate(), "whether a plain survey is private")
	check.Equal(t, true, redshiftsql.PackSurvey(survey.Private()).IsPrivate(), "whether an erasure's survey is private")
}
