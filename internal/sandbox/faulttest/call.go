package faulttest

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"

	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Option goes into the APIOptions of the AWS configuration under test.
type Option = func(*middleware.Stack) error

// Fault is one way in which a call goes wrong.
type Fault string

const (
	Fail      Fault = "fails"           // before it takes effect, and past the SDK's retries
	LoseReply Fault = "loses its reply" // it takes effect, and the caller gets an error
	Repeat    Fault = "is sent twice"   // it takes effect, and the SDK retries it
	Throttle  Fault = "is throttled"    // once
	Kill      Fault = "is the last"     // every later call is refused; a statement that it began goes on
	Stall     Fault = "arrives late"    // after another apply has done all the work
)

// ErrInjected is what the caller of a spoilt call gets.
var ErrInjected = errors.New("injected fault")

// A Call is one AWS call, with all the SDK's tries of it.
type Call struct {
	Name string
	// SQL is the first statement, other than a SET, of a call that submits any.
	SQL           string
	fromWarehouse bool
	Writes        bool
	// firstTry, if set, stands in for the SDK's first try.
	firstTry func(try func() error) error
}

func (c Call) faults() []Fault {
	if c.fromWarehouse {
		return []Fault{Fail, LoseReply, Kill}
	}
	return []Fault{Fail, LoseReply, Repeat, Throttle, Kill, Stall}
}

// randomStem is the part of an Iceberg table's file names that differs from run to run.
var randomStem = regexp.MustCompile(`^\d+-[0-9a-f]{8}-[0-9a-f]{32}`)

// AroundCalls gives a process's every call to handle, which sends it or not. Unless detach is set, a statement has
// ended when the call that submits it returns. If it is, one that writes is still running, as a long one would be.
func AroundCalls(detach bool, handle func(c *Call, send func() error) error) Option {
	return func(stack *middleware.Stack) error {
		c := &Call{Name: stack.ID(), Writes: isWrite(stack.ID())}
		whole := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (out middleware.InitializeOutput, meta middleware.Metadata, err error) {
			wait := func() *int32 {
				if detach && c.Writes {
					return nil
				}
				return new(int32(30))
			}
			switch input := in.Parameters.(type) {
			case *redshiftdata.ExecuteStatementInput:
				c.Name, c.Writes = strings.Fields(*input.Sql)[0], !strings.HasPrefix(*input.Sql, "SELECT")
				c.SQL, input.WaitTimeSeconds = *input.Sql, wait()
			case *redshiftdata.BatchExecuteStatementInput:
				c.SQL, _ = lists.Find(input.Sqls, func(sql string) bool { return !strings.HasPrefix(sql, "SET ") })
				if !slices.ContainsFunc(input.Sqls, func(sql string) bool { return !strings.HasPrefix(sql, "SELECT") }) {
					c.Name, c.Writes = "SELECT", false
				}
				input.WaitTimeSeconds = wait()
			case *s3.PutObjectInput:
				c.Name += " " + randomStem.ReplaceAllString(path.Base(*input.Key), "iceberg")
			}
			err = handle(c, func() (err error) {
				out, meta, err = next.HandleInitialize(ctx, in)
				return err
			})
			return out, meta, err
		}
		// A reply is lost before the SDK decodes it, since it decodes all tries of a call into one output.
		eachTry := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (out middleware.DeserializeOutput, meta middleware.Metadata, err error) {
			spoil := c.firstTry
			if c.firstTry = nil; spoil == nil {
				return next.HandleDeserialize(ctx, in)
			}
			return out, meta, spoil(func() error {
				lost, _, err := next.HandleDeserialize(ctx, in)
				if err != nil {
					return err
				}
				return lost.RawResponse.(*smithyhttp.Response).Body.Close()
			})
		}
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("whole call", whole), middleware.Before),
			stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("each try", eachTry), middleware.After))
	}
}

func isWrite(operation string) bool {
	return !slices.ContainsFunc([]string{"Get", "List", "Head", "Describe"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}
