package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// logging holds the flags of a long-running command's log.
type logging struct{ format, level string }

func (l *logging) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.format, "log-format", "json", "json or text")
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
}

// logger also becomes that of the Kubernetes libraries.
func (l *logging) logger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(l.level)); err != nil {
		return nil, fmt.Errorf("--log-level: %w", err)
	}
	options := &slog.HandlerOptions{Level: level}
	var log *slog.Logger
	switch l.format {
	case "json":
		log = slog.New(slog.NewJSONHandler(w, options))
	case "text":
		log = slog.New(slog.NewTextHandler(w, options))
	default:
		return nil, fmt.Errorf("--log-format: %q is neither json nor text", l.format)
	}
	klog.SetSlogLogger(log)
	runtimelog.SetLogger(logr.FromSlogHandler(log.Handler()))
	return log, nil
}
