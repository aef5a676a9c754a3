package core

import (
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
)

// settings follows the config as it is edited, and keeps the last good version.
type settings struct {
	c *controller
	// config was parsed from text. Until some version was good, known is unset.
	config config.Config
	text   string
	known  bool
	// fault is what is wrong with the latest version, or is empty.
	fault string
	// rejected is the text of that version.
	rejected *string
}

// newSettings fails on a bad file, since whoever starts us is there to see it.
func newSettings(c *controller) (*settings, error) {
	s := &settings{c: c, config: config.Default()}
	if c.ConfigFile == "" {
		return s, nil
	}
	text, err := s.read(nil)
	if err == nil {
		err = s.adopt(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin(), err)
	}
	return s, nil
}

func (s *settings) origin() string {
	if s.c.ConfigFile != "" {
		return s.c.ConfigFile
	}
	return "ConfigMap " + config.ConfigMapName
}

func (s *settings) read(snapshot *cluster.Snapshot) (string, error) {
	if s.c.ConfigFile == "" {
		return config.TextOf(snapshot.ConfigMaps[config.ConfigMapName])
	}
	text, err := os.ReadFile(s.c.ConfigFile)
	return string(text), err
}

func (s *settings) adopt(text string) error {
	parsed, err := config.Parse([]byte(text))
	if err == nil {
		err = s.c.images.resolver.Configure(parsed.Arch)
	}
	if err != nil {
		return err
	}
	s.config, s.text, s.known = parsed, text, true
	return nil
}

// refresh reports whether the config, or what is wrong with it, has changed.
func (s *settings) refresh(snapshot *cluster.Snapshot) (changed bool) {
	text, err := s.read(snapshot)
	switch {
	case err != nil:
		s.rejected = nil
	case s.rejected != nil && *s.rejected == text:
		return false
	case !s.known || text != s.text:
		s.rejected = &text
		err = s.adopt(text)
		changed = err == nil
	}
	if err != nil {
		return s.reject(snapshot, fmt.Sprintf("%s: %v", s.origin(), err))
	}
	if changed = changed || s.fault != ""; changed {
		s.c.Log.Info("loaded the config", "from", s.origin())
	}
	s.fault, s.rejected = "", nil
	s.c.metrics.ConfigValid.Set(1)
	return changed
}

func (s *settings) reject(snapshot *cluster.Snapshot, fault string) (changed bool) {
	if fault == s.fault {
		return false
	}
	s.fault = fault
	if stored := snapshot.ConfigMaps[plan.MemoryConfigMap]; !s.known && stored != nil {
		if text, kept := stored.Data[config.ConfigMapKey]; kept {
			_ = s.adopt(text) // if that is bad too, there is no good version, and scaling pauses
		}
	}
	s.c.metrics.ConfigValid.Set(0)
	s.c.Log.Error("the config is invalid, so the last good one stays", "cause", fault)
	if configMap := snapshot.ConfigMaps[config.ConfigMapName]; configMap != nil && s.c.ConfigFile == "" {
		s.c.events.Event(configMap, corev1.EventTypeWarning, "InvalidConfig", fault)
	}
	return true
}
