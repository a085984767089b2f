package filter

import "strings"

// parser builds the tree of an SQL92 expression by recursive descent:
//
//	or        = and { OR and }
//	and       = equality { AND equality }
//	equality  = predicate { ("=" | "<>") predicate | IS [NOT] NULL }
//	predicate = unary { ("<" | "<=" | ">" | ">=") unary
//	                  | [NOT] BETWEEN unary AND unary
//	                  | [NOT] IN "(" string { "," string } ")"
//	                  | [NOT] (CONTAINS | STARTSWITH | ENDSWITH) string }
//	unary     = ("+" | "-" | NOT) unary | "(" or ")" | literal | name
//
// The first fault is kept and the input then appears to end, so every rule
// unwinds by itself and none has to pass an error up.
type parser struct {
	lexer   lexer
	token   token // the next one to consume
	nesting int
	err     error
}

// operand is a parsed node and where it starts, for errors about its type.
type operand struct {
	node   node
	offset int
}

func parse(source string) (node, error) {
	p := parser{lexer: lexer{source: source}}
	p.advance()
	root := p.or()
	if p.token.kind != tokenEnd {
		p.expected("an operator or the end of the expression")
	}
	condition := p.condition(root)
	return condition, p.err
}

func (p *parser) or() operand  { return p.junction("OR", p.and) }
func (p *parser) and() operand { return p.junction("AND", p.equality) }

func (p *parser) junction(keyword string, term func() operand) operand {
	first := term()
	if p.token.symbol != keyword {
		return first
	}
	terms := []node{p.condition(first)}
	for p.accept(keyword) {
		terms = append(terms, p.condition(term()))
	}
	return operand{junction{decisive: keyword == "OR", terms: terms}, first.offset}
}

func (p *parser) equality() operand  { return p.chain(p.predicate(), p.equalityTail) }
func (p *parser) predicate() operand { return p.chain(p.unary(), p.predicateTail) }

// chain applies operators from left to right until tail finds none and returns
// nil. Each one after the first deepens the tree, and so counts as nesting.
func (p *parser) chain(left operand, tail func(left operand) node) operand {
	outer := p.nesting
	for links := 0; ; links++ {
		offset := p.token.offset
		next := tail(left)
		if next == nil {
			p.nesting = outer
			return left
		}
		if links > 0 {
			p.descend(offset)
		}
		left.node = next
	}
}

func (p *parser) equalityTail(left operand) node {
	switch {
	case p.accept("="):
		return p.equatable(left, p.predicate())
	case p.accept("<>"):
		return not{p.equatable(left, p.predicate())}
	case p.accept("IS"):
		negated := p.accept("NOT")
		p.require("NULL")
		return negateIf(negated, equality{left.node, literal{null}})
	default:
		return nil
	}
}

var (
	relations = map[string]relation{"<": less, "<=": atMost, ">": greater, ">=": atLeast}
	searches  = map[string]func(text, needle string) bool{
		"CONTAINS":   strings.Contains,
		"STARTSWITH": strings.HasPrefix,
		"ENDSWITH":   strings.HasSuffix,
	}
)

func (p *parser) predicateTail(left operand) node {
	if relation, ok := relations[p.token.symbol]; ok {
		p.advance()
		return ordering{relation, p.numeric(left), p.numeric(p.unary())}
	}
	negated := p.accept("NOT")
	if finds, ok := searches[p.token.symbol]; ok {
		p.advance()
		return search{operand: left.node, finds: finds, needle: p.quoted(), negated: negated}
	}
	switch {
	case p.accept("BETWEEN"):
		return p.between(left, negated)
	case p.accept("IN"):
		return negateIf(negated, membership{p.property(left), p.list()})
	case negated:
		p.expected("BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH")
	}
	return nil
}

func (p *parser) between(left operand, negated bool) node {
	subject := p.numeric(left)
	low := p.numeric(p.unary())
	p.require("AND")
	offset := p.token.offset
	high := p.numeric(p.unary())
	if !negated && reversed(low, high) {
		p.fail(offset, "expected an upper bound that is not below the lower bound")
	}
	return negateIf(negated, between{subject, low, high})
}

func (p *parser) list() map[string]bool {
	p.require("(")
	set := map[string]bool{p.quoted(): true}
	for p.accept(",") {
		set[p.quoted()] = true
	}
	if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
	return set
}

func (p *parser) quoted() string {
	v := p.token.value
	if v.kind != kindString {
		p.expected("a string in single quotes")
	}
	p.advance()
	return v.text
}

func (p *parser) unary() operand {
	first := p.token
	switch first.kind {
	case tokenLiteral:
		p.advance()
		return operand{literal{first.value}, first.offset}
	case tokenName:
		p.advance()
		return operand{property(first.text), first.offset}
	default:
		return operand{p.nested(), first.offset}
	}
}

// nested parses the forms of unary that recurse.
func (p *parser) nested() node {
	switch p.token.symbol {
	case "+", "-", "NOT", "(":
		p.descend(p.token.offset)
		defer func() { p.nesting-- }()
	}
	switch {
	case p.accept("+"):
		return p.unary().node
	case p.accept("-"):
		return minus{p.unary().node}
	case p.accept("NOT"):
		return not{p.condition(p.unary())}
	case p.accept("("):
		inner := p.or()
		p.require(")")
		return inner.node
	default:
		p.expected(`a property, a number, a string in single quotes or "("`)
		return literal{null}
	}
}

func negateIf(negated bool, n node) node {
	if negated {
		return not{n}
	}
	return n
}

func (p *parser) descend(offset int) {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail(offset, "expected at most %d levels of nesting; flatten the expression", maxNesting)
	}
}

func (p *parser) advance() {
	if p.err == nil {
		p.token, p.err = p.lexer.next()
	}
}

// accept consumes the next token if it is the given keyword or punctuation.
func (p *parser) accept(symbol string) bool {
	if p.token.symbol != symbol {
		return false
	}
	p.advance()
	return true
}

func (p *parser) require(symbol string) {
	if !p.accept(symbol) {
		p.expected(excerpt(symbol))
	}
}

// hints holds the remedy for what people bring from other languages.
var hints = map[string]string{
	"LIKE": "; use CONTAINS, STARTSWITH or ENDSWITH",
	"!":    "; use <> or NOT",
	"&":    "; use AND",
	"|":    "; use OR",
	".":    "; a property's name has only letters, digits, _ and $",
}

// expected refuses the next token.
func (p *parser) expected(what string) {
	p.fail(p.token.offset, "expected %s, found %s%s", what, p.token, hints[strings.ToUpper(p.token.text)])
}

func (p *parser) fail(offset int, format string, args ...any) {
	if p.err == nil {
		p.err = p.lexer.errorAt(offset, format, args...)
	}
	p.token = token{kind: tokenEnd}
}
