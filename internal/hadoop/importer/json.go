package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/internal/hadoop/conf"
)

func (im *importer) readJSON(path string, into any) bool {
	text, err := conf.ReadText(path)
	if err == nil {
		if err = json.Unmarshal([]byte(text), into); err != nil {
			err = fmt.Errorf("%s: %s", path, describeJSONError(text, err))
		}
	}
	im.fail(err)
	return err == nil
}

func describeJSONError(text string, err error) string {
	if syntax, found := errors.AsType[*json.SyntaxError](err); found {
		return fmt.Sprintf("line %d: %v", 1+strings.Count(text[:syntax.Offset], "\n"), err)
	}
	if mismatch, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the whole"), mismatch.Value)
	}
	return err.Error()
}
