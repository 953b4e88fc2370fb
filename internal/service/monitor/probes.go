package monitor

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewRouter returns a mux that serves /metrics, /healthz and /readyz.
func (m *Monitor) NewRouter() *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	router := http.NewServeMux()
	router.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	router.Handle("GET /healthz", m.newProbeHandler(m.checkLiveness))
	router.Handle("GET /readyz", m.newProbeHandler(m.checkReadiness))
	return router
}

// newProbeHandler calls checkProbe with the mutex held, and responds with 503 if it returns an error.
func (m *Monitor) newProbeHandler(checkProbe func() error) http.HandlerFunc {
	return func(writer http.ResponseWriter, _ *http.Request) {
		var err error
		m.runLocked(func() { err = checkProbe() })
		if err != nil {
			http.Error(writer, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(writer, "ok")
	}
}

func (m *Monitor) checkLiveness() error {
	if stallDuration := time.Since(m.lastProgressTime); stallDuration > m.StallTimeout && m.hasPendingWork() {
		return fmt.Errorf("work is pending and no record has been delivered for %v", stallDuration.Round(time.Second))
	}
	if joinDuration := time.Since(m.leaveTime); !m.isMember && !m.leaveTime.IsZero() && joinDuration > m.StallTimeout {
		return fmt.Errorf("not a member of the consumer group for %v", joinDuration.Round(time.Second))
	}
	return nil
}

func (m *Monitor) checkReadiness() error {
	switch {
	case m.isStopping:
		return errors.New("stopping")
	case m.detector == nil:
		return errors.New("the model is loading")
	case m.ContactTimeout > 0 && time.Since(m.lastResponseTime) > m.ContactTimeout:
		return fmt.Errorf("no broker has responded in the last %v", m.ContactTimeout)
	case m.isConsumer && !m.isMember:
		return errors.New("not a member of the consumer group")
	}
	return nil
}
