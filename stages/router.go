package stages

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// A Router selects the destinations of a result by its labels. It is safe for concurrent use.
type Router struct {
	// Records share these slices, each of which has one element, so that a single destination requires no allocation.
	destinationsByLabel   map[string][]string
	unlabeledDestinations []string
}

// NewRouter returns the router for labelNames, which are classes or entities. Other labels are ignored.
// If unlabeledDestination is empty, a result without any of them is a fault.
func NewRouter(labelNames []string, getDestination func(labelName string) string, unlabeledDestination string) *Router {
	router := &Router{destinationsByLabel: map[string][]string{}}
	for _, name := range labelNames {
		router.destinationsByLabel[name] = []string{getDestination(name)}
	}
	if unlabeledDestination != "" {
		router.unlabeledDestinations = []string{unlabeledDestination}
	}
	return router
}

// newRouteStage returns the stage that sets each record's Destinations.
func newRouteStage(router *Router) Stage {
	return NewRecordStage("route", func(_ context.Context, record *Record) error {
		record.Destinations = router.selectDestinations(&record.Result)
		if record.Destinations == nil {
			return NewFault(ReasonNoDestination, "the record has no label, and the output topic depends on the label").SetHint(hint.UnlabeledTopic)
		}
		return nil
	})
}

func (r *Router) selectDestinations(result *Result) (destinations []string) {
	if result.Label != "" {
		return r.destinationsByLabel[result.Label]
	}
	labelNames := result.ListLabels()
	for _, span := range result.Spans {
		labelNames = append(labelNames, span.Label)
	}
	for _, name := range labelNames {
		if destination := r.destinationsByLabel[name]; destination != nil && !slices.Contains(destinations, destination[0]) {
			destinations = append(destinations, destination[0])
		}
	}
	if destinations == nil {
		return r.unlabeledDestinations
	}
	return destinations
}
