package memo_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestAWaitForAnotherReadEndsWithItsOwnContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		value := memo.NewValue[int]()
		reads := 0
		slowRead := func(ctx context.Context) (int, error) {
			reads++
			time.Sleep(time.Hour)
			return 7, ctx.Err()
		}
		go func() { _, _ = value.Get(t.Context(), slowRead) }()
		synctest.Wait()

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := value.Get(impatient, slowRead)
		check.Equal(t, true, errors.Is(err, context.DeadlineExceeded), "whether it gave up")

		check.Equal(t, 7, check.Must(value.Get(t.Context(), slowRead)))
		check.Equal(t, 1, reads, "the reads")
	})
}
