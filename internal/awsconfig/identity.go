package awsconfig

import "github.com/aws/aws-sdk-go-v2/aws"

// callerARN is kept among a configuration's sources, which the SDK passes over unless it knows their type.
type callerARN string

// Identity names whoever a configuration acts as, with no call. It is empty if nothing that was loaded tells.
func Identity(settings aws.Config) string {
	for _, source := range settings.ConfigSources {
		if arn, isCaller := source.(callerARN); isCaller {
			return string(arn)
		}
	}
	return ""
}

// lastRole is the role that the options themselves assume last, if any.
func (o Options) lastRole() string {
	if len(o.Roles) > 0 {
		return o.Roles[len(o.Roles)-1].RoleARN
	}
	if o.WebIdentity != nil {
		return o.WebIdentity.RoleARN
	}
	return ""
}
