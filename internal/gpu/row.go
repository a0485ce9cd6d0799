package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The names are those of nvidia-smi --help-query-gpu.
const (
	indexField    = "index"
	uuidField     = "uuid"
	memoryField   = "memory.total"
	stateField    = "pstate" // asked for only because it fails on a sick card
	eccField      = "ecc.errors.uncorrected.volatile.total"
	migField      = "mig.mode.current"
	resetField    = "reset_status.reset_required"
	recoveryField = "gpu_recovery_action"
	nameField     = "name"

	notAnswering = "not answering"
	needsReset   = "needs reset"
)

var (
	// allFields ends with the name, the only value that could hold a comma.
	allFields = []string{
		indexField, uuidField, memoryField, stateField, eccField, migField, resetField, recoveryField, nameField,
	}
	optionalFields = []string{eccField, migField, resetField, recoveryField}
)

// row is what nvidia-smi says about one card, by field.
type row map[string]string

// parseRows returns a row for each index, in order. It skips other lines: the
// complaint about a lost card comes between the rows of those that answer.
func parseRows(output string, fields []string) []row {
	byIndex := map[int]row{}
	for line := range strings.Lines(output) {
		values := strings.SplitN(line, ",", len(fields))
		if len(values) < len(fields) {
			continue
		}
		r := row{}
		for i, field := range fields {
			r[field] = strings.TrimSpace(values[i])
		}
		if index, ok := r.number(indexField); ok {
			byIndex[int(index)] = r
		}
	}
	var rows []row
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		rows = append(rows, byIndex[index])
	}
	return rows
}

// text is empty for a placeholder, such as [N/A] or [Not Supported].
func (r row) text(field string) string {
	if value := r[field]; !strings.HasPrefix(value, "[") && value != "N/A" {
		return value
	}
	return ""
}

func (r row) number(field string) (int64, bool) {
	n, err := strconv.ParseUint(r[field], 10, strconv.IntSize-1)
	if err != nil {
		return 0, false
	}
	return int64(n), true
}

func (r row) device() Device {
	index, _ := r.number(indexField)
	memory, _ := r.number(memoryField)
	return Device{
		Index:     int(index),
		UUID:      r.text(uuidField),
		Model:     modelOf(r.text(nameField)),
		Product:   r.text(nameField),
		MemoryMiB: memory,
		Fault:     cmp.Or(r.outage(), r.defect()),
	}
}

// outage is a fault for which CUDA may skip the card.
func (r row) outage() string {
	for _, field := range allFields {
		switch value := strings.Trim(r[field], "[]"); strings.ToLower(value) {
		case "gpu requires reset":
			return needsReset
		case "gpu is lost", "unknown error", "err!":
			return notAnswering + ": " + value
		}
	}
	switch action := r.text(recoveryField); {
	case r.text(uuidField) == "":
		return notAnswering + ": it gives no UUID"
	case action != "" && action != "None":
		return fmt.Sprintf("%s: the driver's recovery action is %s", needsReset, action)
	case r[resetField] == "Yes":
		return needsReset
	}
	return ""
}

// defect is a fault of a card that keeps its number.
func (r row) defect() string {
	if count, _ := r.number(eccField); count > 0 {
		return fmt.Sprintf("uncorrected ECC errors since its last reset: %d", count)
	}
	if r[migField] == "Enabled" {
		return "MIG mode is on"
	}
	return ""
}
