package authconfig

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// celPattern is the regular expression of a call of matches.
type celPattern struct {
	*regexp.Regexp
	// states is how many steps one character can take.
	states int64
}

var wideRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])`) })

func compilePattern(text string, meter *celMeter) (*celPattern, error) {
	// The parser copies a table for each Unicode class, and to ignore case it
	// goes through each character of a range.
	cost := 5*int64(len(text)) + 2000*int64(strings.Count(strings.ToLower(text), `\p`))
	if strings.Contains(text, "(?") && strings.Contains(text, "i") {
		cost += 50*int64(strings.Count(text, "-")+strings.Count(text, `\`)) + 50_000*int64(len(wideRange().FindAllStringIndex(text, -1)))
	}
	if err := meter.charge(cost); err != nil {
		return nil, err
	}
	// Only a counted repeat makes a pattern much larger than its text.
	pattern := &celPattern{states: 1 + int64(len(text))}
	if strings.Contains(text, "{") {
		parsed, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, err
		}
		pattern.states = countStates(parsed)
	}
	if err := meter.charge(10 * pattern.states); err != nil {
		return nil, err
	}
	var err error
	pattern.Regexp, err = regexp.Compile(text)
	return pattern, err
}

func countStates(re *syntax.Regexp) int64 {
	states := int64(len(re.Rune))
	if re.Op == syntax.OpCharClass {
		states /= 64
	}
	for _, sub := range re.Sub {
		states += countStates(sub)
	}
	return (1 + states) * int64(max(1, re.Min, re.Max))
}

func (p *celPattern) match(meter *celMeter, value ref.Val) ref.Val {
	text, ok := value.(types.String)
	if !ok {
		return types.MaybeNoSuchOverloadErr(value)
	}
	if worst := p.states * textCost(len(text)); worst <= 500 {
		meter.spend(worst)
		return types.Bool(p.MatchString(string(text)))
	}
	// Most patterns give up early on a long text, so they pay for what they read.
	return types.Bool(p.MatchReader(&meteredText{Reader: strings.NewReader(string(text)), meter: meter, states: p.states}))
}

type meteredText struct {
	*strings.Reader
	meter         *celMeter
	states, steps int64
}

func (t *meteredText) ReadRune() (rune, int, error) {
	t.steps += t.states
	t.meter.spend(t.steps / bytesPerUnit)
	t.steps %= bytesPerUnit
	return t.Reader.ReadRune()
}
