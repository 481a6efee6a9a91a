package nvrtc

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAJobThatOverrunsHoldsUpNoCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchdog
		attempt := func(takes, wantWait time.Duration, want string) {
			t.Helper()
			start := time.Now()
			result, err := w.run(timeLimit, func() (Result, error) {
				time.Sleep(takes)
				return Result{PTX: "code"}, nil
			})
			got := result.PTX
			if err != nil {
				got = err.Error()
			}
			if waited := time.Since(start); waited != wantWait || !strings.Contains(got, want) {
				t.Errorf("got %q after %v, want %q after %v", got, waited, want, wantWait)
			}
		}
		attempt(time.Hour, timeLimit, "compiling passed the limit")
		attempt(time.Second, 0, "still busy")
		time.Sleep(time.Hour)
		attempt(time.Second, time.Second, "code")
	})
}
