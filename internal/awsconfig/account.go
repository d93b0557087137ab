package awsconfig

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"terraform-provider-retention/internal/report"
)

var accountID = regexp.MustCompile(`^\d{12}$`)

// ParseAccountID reads an account's number, with or without the hyphens that the console shows.
func ParseAccountID(text string) (string, error) {
	id := strings.ReplaceAll(strings.TrimSpace(text), "-", "")
	if !accountID.MatchString(id) {
		return "", fmt.Errorf(`%q is not an account's id: give its 12 digits as text, such as "012345678901"`, text)
	}
	return id, nil
}

// Accounts guard against credentials of the wrong account. An empty list rules nothing out.
type Accounts struct{ Allowed, Forbidden []string }

// check gives the ARN of the caller, if it had to ask for it.
func (a Accounts) check(ctx context.Context, settings aws.Config, spell report.Spelling) (string, error) {
	if len(a.Allowed) == 0 && len(a.Forbidden) == 0 {
		return "", nil
	}
	caller, err := sts.NewFromConfig(settings).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("finding the account of the credentials: %w", err)
	}
	account := aws.ToString(caller.Account)
	const refusal = "refusing to work as %s, since account %s %s %s: use other credentials, or correct that list"
	switch {
	case slices.Contains(a.Forbidden, account):
		return "", report.InputErrorf(ArgForbiddenAccounts, refusal, aws.ToString(caller.Arn), account, "is in", spell(ArgForbiddenAccounts))
	case len(a.Allowed) > 0 && !slices.Contains(a.Allowed, account):
		return "", report.InputErrorf(ArgAllowedAccounts, refusal, aws.ToString(caller.Arn), account, "is not in", spell(ArgAllowedAccounts))
	}
	return aws.ToString(caller.Arn), nil
}

// inCatalog sends every call of Glue to one account's catalog. The inputs share the field and no interface, and a call
// that lacked it would go to the caller's own catalog, so it is set here and not at each call.
func inCatalog(id string) func(*middleware.Stack) error {
	address := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		middleware.InitializeOutput, middleware.Metadata, error,
	) {
		if middleware.GetServiceID(ctx) != glue.ServiceID {
			return next.HandleInitialize(ctx, in)
		}
		field := reflect.ValueOf(in.Parameters).Elem().FieldByName("CatalogId")
		if !field.IsValid() {
			return middleware.InitializeOutput{}, middleware.Metadata{}, fmt.Errorf("the call cannot be sent to the catalog of account %s", id)
		}
		field.Set(reflect.ValueOf(&id))
		return next.HandleInitialize(ctx, in)
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InCatalog", address), middleware.After)
	}
}
