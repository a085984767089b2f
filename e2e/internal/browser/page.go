package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// Page is one tab. Its methods fail the test that opened it.
type Page struct {
	t       testing.TB
	browser *Browser
	session string
	profile string
}

// Open shows a URL in a tab that ends with the test, and shares no cookie or storage with
// another. The test fails if a script of the page throws, or the page breaches its own security policy.
func (b *Browser) Open(t testing.TB, url string) *Page {
	t.Helper()
	var tab struct{ BrowserContextID, TargetID, SessionID string }
	require.NoError(t, b.call("", "Target.createBrowserContext", nil, &tab))
	// In a window of its own, so that it stays visible beside other tests' tabs.
	require.NoError(t, b.call("", "Target.createTarget", object{"url": "about:blank", "newWindow": true, "browserContextId": tab.BrowserContextID}, &tab))
	require.NoError(t, b.call("", "Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab))
	p := &Page{t, b, tab.SessionID, tab.BrowserContextID}
	t.Cleanup(func() {
		assert.NoError(t, b.call("", "Target.disposeBrowserContext", object{"browserContextId": p.profile}, nil))
		assert.Empty(t, b.complaints(p.session))
	})
	p.do("Runtime.enable", nil)
	p.do("Log.enable", nil)
	p.do("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.Resize(1280, 900)
	p.Go(url)
	return p
}

func (p *Page) do(method string, params object) {
	p.t.Helper()
	require.NoError(p.t, p.browser.call(p.session, method, params, nil))
}

// Go puts a URL in the address bar.
func (p *Page) Go(url string) { p.do("Page.navigate", object{"url": url}) }

// Resize sets the size of the window, in pixels.
func (p *Page) Resize(width, height int) {
	p.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Prefer sets the system's colour scheme, to "light" or "dark".
func (p *Page) Prefer(scheme string) {
	p.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// InZone sets the system's time zone, such as "Europe/Berlin".
func (p *Page) InZone(name string) { p.do("Emulation.setTimezoneOverride", object{"timezoneId": name}) }

// DownloadTo sets the directory for the files that the page saves.
func (p *Page) DownloadTo(dir string) {
	require.NoError(p.t, p.browser.call("", "Browser.setDownloadBehavior", object{"behavior": "allow", "downloadPath": dir, "browserContextId": p.profile}, nil))
}

func evaluate[T any](p *Page, expression string) (value T, err error) {
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	err = p.browser.call(p.session, "Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		err = fmt.Errorf("%s threw %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value, err
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	value, err := evaluate[T](p, expression)
	require.NoError(p.t, err)
	return value
}

// await waits until an expression has a value that is accepted, and returns it.
func await[T any](p *Page, wanted, expression string, accepts func(T) bool) (value T) {
	p.t.Helper()
	require.NoError(p.t, rig.Until(p.t.Context(), func(context.Context) (err error) {
		if complaints := p.browser.complaints(p.session); len(complaints) > 0 {
			return fmt.Errorf("%w: %s", rig.ErrHopeless, complaints[0])
		}
		if value, err = evaluate[T](p, expression); err == nil && !accepts(value) {
			shown, _ := evaluate[string](p, "document.body.innerText") // only to explain the failure
			err = fmt.Errorf("wanted %s, and the page says:\n%s", wanted, shown)
		}
		return err
	}))
	return value
}

// Await waits until a JavaScript condition holds.
func (p *Page) Await(condition string) {
	p.t.Helper()
	await(p, condition, "Boolean("+condition+")", func(holds bool) bool { return holds })
}

// See waits until the page shows each of some texts. Any run of white space,
// such as that between two cells, counts as one space.
func (p *Page) See(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		await(p, fmt.Sprintf("%q", text), "document.body.innerText", func(shown string) bool {
			return strings.Contains(strings.Join(strings.Fields(shown), " "), text)
		})
	}
}

// Text returns what the page shows now.
func (p *Page) Text() string {
	p.t.Helper()
	return strings.Join(strings.Fields(Eval[string](p, "document.body.innerText")), " ")
}

// Click waits for a link or a button that has this text or label and that a
// pointer could reach, and activates it. It uses the keyboard, since a live page
// may shift between finding a control and clicking where it was.
func (p *Page) Click(name string) {
	p.t.Helper()
	p.focus("a, button", name)
	p.Press(Enter)
}

// Fill replaces the text of the field whose label starts with a name.
func (p *Page) Fill(name, text string) {
	p.t.Helper()
	p.focus("input, textarea", name)
	Eval[any](p, "document.activeElement.select()")
	if text == "" {
		p.Press(backspace)
	} else {
		p.Type(text)
	}
}

// Toggle ticks or clears the checkbox whose label starts with a name.
func (p *Page) Toggle(name string) {
	p.t.Helper()
	p.focus("[type=checkbox]", name)
	p.Press(space)
}

func (p *Page) focus(selector, name string) {
	p.t.Helper()
	await(p, "a control called "+name, fmt.Sprintf(`(() => {
		const controls = [...(document.querySelector('dialog') ?? document).querySelectorAll(%[2]q)];
		const control = controls.find((c) => c.innerText === %[1]q || c.ariaLabel === %[1]q || c.labels?.[0]?.innerText.startsWith(%[1]q));
		control?.focus();
		const box = control?.getClientRects()[0];
		return Boolean(box) && control.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	})()`, name, selector), func(reachable bool) bool { return reachable })
}

// Point moves the pointer onto the first element that a selector matches.
func (p *Page) Point(selector string) {
	p.t.Helper()
	box := Eval[struct{ X, Y float64 }](p, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
	p.do("Input.dispatchMouseEvent", object{"type": "mouseMoved", "x": box.X + 1, "y": box.Y + 1})
}

// Key is a key of the keyboard.
type Key struct {
	name, text string
	code       int
}

// The keys that the tests press.
var (
	Enter  = Key{"Enter", "\r", 13}
	Escape = Key{"Escape", "", 27}
	Tab    = Key{"Tab", "", 9}
	Right  = Key{"ArrowRight", "", 39}
	Slash  = Key{"/", "/", 191}

	space     = Key{" ", " ", 32}
	backspace = Key{"Backspace", "", 8}
)

// Press presses and releases keys, one after another.
func (p *Page) Press(keys ...Key) {
	for _, key := range keys {
		p.do("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key.name, "text": key.text, "windowsVirtualKeyCode": key.code})
		p.do("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key.name, "windowsVirtualKeyCode": key.code})
	}
}

// Type enters text where the focus is.
func (p *Page) Type(text string) { p.do("Input.insertText", object{"text": text}) }

// Screenshot returns what the window shows, as a PNG.
func (p *Page) Screenshot() []byte {
	var shot struct{ Data []byte }
	require.NoError(p.t, p.browser.call(p.session, "Page.captureScreenshot", nil, &shot))
	return shot.Data
}
