package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

func printWaited(w io.Writer, e *events.Explanation) {
	length := func(millis int64) string { return brief(time.Duration(millis) * time.Millisecond) }
	var total, unknown int64
	var parts []string
	for _, part := range e.Waited {
		if part.Cause == events.Unrecorded || part.Cause == events.Unexamined {
			unknown += part.Millis
		} else {
			total, parts = total+part.Millis, append(parts, fmt.Sprint(length(part.Millis), " ", part.Cause))
		}
	}
	about := ""
	if e.Sampled {
		about = "about "
	}
	if total > 0 {
		say(w, "It has waited %s%s in all: %s.\n", about, length(total), strings.Join(parts, ", "))
	}
	if unknown > 0 {
		say(w, "The history could not tell whether or why it waited for %s%s.\n", about, length(unknown))
	}
}
