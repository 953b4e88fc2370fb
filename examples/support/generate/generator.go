package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"unicode/utf8"
)

type ticket struct {
	ID      string `json:"ticket"`
	Channel string `json:"channel"`
	Body    string `json:"body"`
	Label   string `json:"label,omitempty"`
	Spans   []span `json:"spans,omitzero"` // nil without gold labels; empty if the ticket has no entities
}

// span is an entity in a ticket's body. Start and End are half-open offsets in code points.
type span struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Label string `json:"label"`
}

var (
	alternationPattern = regexp.MustCompile(`\(([^()]*\|[^()]*)\)`)
	placeholderPattern = regexp.MustCompile(`<[A-Z]+>`)
)

// ticketGenerator generates tickets with distinct bodies from a fixed seed.
type ticketGenerator struct {
	rng             *rand.Rand
	generatedBodies map[string]bool
}

func newTicketGenerator() *ticketGenerator {
	return &ticketGenerator{rng: rand.New(rand.NewPCG(1, 2)), generatedBodies: map[string]bool{}}
}

func (g *ticketGenerator) generateTicket() ticket {
	for {
		templates := classTemplates[g.rng.IntN(len(classTemplates))]
		template := g.buildTemplate(templates.problems, templates.requests)
		channel := g.sampleChannel(templates.class)
		body, spans := g.expandPlaceholders(template)
		if !g.generatedBodies[body] {
			g.generatedBodies[body] = true
			return ticket{ID: fmt.Sprint("T-", len(g.generatedBodies)), Channel: channel, Body: body, Label: templates.class, Spans: spans}
		}
	}
}

// buildTemplate joins one line of problems with optional other lines, and resolves every alternation.
func (g *ticketGenerator) buildTemplate(problems, requests string) string {
	lines := []string{g.sampleLine(problems)}
	if g.rng.IntN(3) == 0 {
		lines = append([]string{g.sampleLine(openingTemplates)}, lines...)
	}
	for _, optionalTemplates := range []string{requests, distractorTemplates, closingTemplates} {
		if g.rng.IntN(5) < 2 {
			lines = append(lines, g.sampleLine(optionalTemplates))
		}
	}
	return alternationPattern.ReplaceAllStringFunc(strings.Join(lines, " "), func(alternation string) string {
		return g.sampleValue(strings.Split(alternation[1:len(alternation)-1], "|"))
	})
}

func (g *ticketGenerator) sampleChannel(class string) string {
	channel := g.sampleValue([]string{"email", "email", "chat", "form"})
	if class == "outage" && g.rng.IntN(6) == 0 {
		return "pager"
	}
	return channel
}

// expandPlaceholders replaces each placeholder in template with a random value. spans is never nil.
func (g *ticketGenerator) expandPlaceholders(template string) (body string, spans []span) {
	spans = []span{}
	previousEnd := 0
	for _, match := range placeholderPattern.FindAllStringIndex(template, -1) {
		body += template[previousEnd:match[0]]
		value, entity := g.samplePlaceholderValue(template[match[0]+1 : match[1]-1])
		if entity != "" {
			start := utf8.RuneCountInString(body)
			spans = append(spans, span{Start: start, End: start + utf8.RuneCountInString(value), Label: entity})
		}
		body += value
		previousEnd = match[1]
	}
	return body + template[previousEnd:], spans
}

// samplePlaceholderValue returns a value for the placeholder name, and its entity type, which is empty if the value is not an entity.
func (g *ticketGenerator) samplePlaceholderValue(name string) (value, entity string) {
	switch name {
	case "PRODUCT":
		return g.sampleValue(products), name
	case "SURNAME":
		return g.sampleValue(surnames), "PERSON"
	case "PERSON":
		if g.rng.IntN(2) == 0 {
			return g.sampleValue(firstNames), name
		}
		return g.sampleValue(firstNames) + " " + g.sampleValue(surnames), name
	case "ORDER":
		return fmt.Sprintf("%s-%05d", g.sampleValue([]string{"EU", "US", "UK"}), g.rng.IntN(100000)), name
	case "AMOUNT":
		return fmt.Sprint(g.sampleValue([]string{"$", "€", "£"}), 5+g.rng.IntN(400)), ""
	default: // DAY
		return g.sampleValue(strings.Fields("Monday Tuesday Wednesday Thursday Friday")), ""
	}
}

func (g *ticketGenerator) sampleValue(values []string) string {
	return values[g.rng.IntN(len(values))]
}

func (g *ticketGenerator) sampleLine(text string) string {
	return strings.TrimSpace(g.sampleValue(strings.Split(strings.TrimSpace(text), "\n")))
}
