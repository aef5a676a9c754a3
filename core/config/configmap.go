package config

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The ConfigMap, and its key, that hold the configuration in a cluster.
const (
	ConfigMapName = "archscaler"
	ConfigMapKey  = "config.yaml"
)

// TextOf returns the configuration in a ConfigMap, which may be nil.
func TextOf(configMap *corev1.ConfigMap) (string, error) {
	if configMap == nil {
		return "", nil
	}
	text, found := configMap.Data[ConfigMapKey]
	if !found && len(configMap.Data) > 0 {
		// Most likely a misspelling, and the defaults would silently drop every limit.
		return "", fmt.Errorf("the key %s is missing; it has %q", ConfigMapKey, slices.Sorted(maps.Keys(configMap.Data)))
	}
	return text, nil
}

// Of returns the config in a ConfigMap, or the defaults if that is nil.
func Of(configMap *corev1.ConfigMap) (Config, error) {
	text, err := TextOf(configMap)
	if err != nil {
		return Config{}, err
	}
	return Parse([]byte(text))
}
