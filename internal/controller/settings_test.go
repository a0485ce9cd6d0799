package controller

import (
	"os"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/transport"
)

func FuzzLoadSettings(f *testing.F) {
	f.Add(`{"version":1,"address":"127.0.0.1:7400","listen":"::1","epoch":3,"moved":{"c2":"[::1]:7500"}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		if err := os.WriteFile(settingsPath(dir), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if s, err := loadSettings(dir); err == nil && (s.Version != settingsVersion || s.listenAt(transport.RaftPort) == "") {
			t.Fatalf("%+v was accepted", s)
		}
	})
}
