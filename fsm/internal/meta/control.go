package meta

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

func saveControl(b *store.Batch) {
	b.Put(store.NewKey(store.SpaceControl), b.Control.Code)
	b.Wake(store.MetadataSubject)
}

// Form applies a [command.Form].
func Form(b *store.Batch, f *command.Form) command.Result {
	if b.FormedAs == "" {
		if result := Configure(b, &command.Configure{Settings: f.Settings, FromFile: true}); result.Err != nil {
			return result
		}
	}
	b.FormedAs = f.ClusterID
	saveControl(b)
	return command.Result{}
}

// Configure applies a [command.Configure].
func Configure(b *store.Batch, s *command.Configure) command.Result {
	var changes []command.Setting
	for _, setting := range s.Settings {
		canonical, err := command.ParseSetting(setting.Name, setting.Value)
		if err != nil {
			return command.Result{Err: err}
		}
		changes = append(changes, canonical)
	}
	b.Values = command.Overlay(b.Values, changes)
	if s.FromFile {
		b.FileValues = command.Overlay(b.FileValues, changes)
	}
	parsed, err := command.ParseSettings(b.Values)
	b.Settings = parsed
	b.OK(err)
	saveControl(b)
	return command.Result{}
}

// Retire applies a [command.Retire].
func Retire(b *store.Batch, r *command.Retire) command.Result {
	if !slices.Contains(b.Retired, r.NodeID) {
		b.Retired = append(b.Retired, r.NodeID)
		saveControl(b)
	}
	return command.Result{}
}

// RaiseVersion applies a [command.RaiseVersion].
func RaiseVersion(b *store.Batch, r *command.RaiseVersion) command.Result {
	if limit := b.Settings.MaxVersion; limit != 0 && r.To > limit {
		return command.Result{Err: fmt.Errorf("%w: maxActiveVersion holds the cluster at version %d", command.ErrForbidden, limit)}
	}
	if b.OK(command.CheckSupported(r.To)) {
		b.ActiveVersion = max(b.ActiveVersion, r.To)
	}
	return command.Result{}
}
