//go:build system

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/weft/weft/e2e/rig"
)

// browser is a headless Chromium whose console errors fail the test.
type browser struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	excused  *regexp.Regexp
	failures []string
}

func (c *cluster) browser() *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.WindowSize(1400, 1000), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := chromedp.NewExecAllocator(c.ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{t: c.t, ctx: ctx}
	c.t.Cleanup(func() {
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, failure := range b.failures {
			c.t.Errorf("the console has: %s", failure)
		}
	})
	b.do(chromedp.Navigate("about:blank"))
	check(chromedp.Listen(ctx, b.hear))
	return b
}

func (b *browser) hear(event any) {
	var failure string
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		failure = fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError {
			failure = e.Entry.Text + " " + e.Entry.URL
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if failure != "" && (b.excused == nil || !b.excused.MatchString(failure)) {
		b.failures = append(b.failures, failure)
	}
}

// excuse lets pass, from now on, the errors that the browser logs for requests that are meant to fail.
func (b *browser) excuse(pattern string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excused = regexp.MustCompile(pattern)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) { check(chromedp.Do(b.ctx, steps...)) }

func (b *browser) eval(format string, args ...any) string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")")))
}

// visit goes to a view without loading the page again.
func (b *browser) visit(format string, args ...any) {
	b.eval("location.hash = %q", fmt.Sprintf(format, args...))
}

// await waits for the text of all that a selector matches to match a pattern. White space counts as one space.
func (b *browser) await(selector, pattern string) {
	b.t.Helper()
	want, text := regexp.MustCompile(pattern), ""
	ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
	defer cancel()
	if err := rig.Until(ctx, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.innerText).join(' ')", selector)))
		if err != nil {
			return err
		}
		if text = strings.Join(strings.Fields(got), " "); !want.MatchString(text) {
			return fmt.Errorf("for %s", pattern)
		}
		return nil
	}); err != nil {
		b.t.Fatalf("%s reads %q, not %q: %v", selector, text, pattern, err)
	}
}

func (b *browser) click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

func (b *browser) press(keys string) { b.do(chromedp.KeyEvent(keys)) }
