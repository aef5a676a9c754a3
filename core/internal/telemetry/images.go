package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/archscaler/archscaler/arch/image"
	"github.com/archscaler/archscaler/arch/webhook"
)

// FollowImages reads the lookups and the gated pods at each scrape.
func (m *Metrics) FollowImages(resolver *image.Resolver, keeper *webhook.Keeper) {
	lookups := func(result string, count func() uint64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "archscaler_image_lookups_total", Help: "Lookups of an image in a registry.", ConstLabels: prometheus.Labels{"result": result},
		}, func() float64 { return float64(count()) })
	}
	m.Registry.MustRegister(
		lookups("success", func() uint64 { succeeded, _ := resolver.Lookups(); return succeeded }),
		lookups("failure", func() uint64 { _, failed := resolver.Lookups(); return failed }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "archscaler_oldest_gated_pod_age_seconds", Help: "The age of the oldest pod behind the webhook's scheduling gate, or 0.",
		}, func() float64 { return keeper.Oldest(time.Now()).Seconds() }),
	)
}
