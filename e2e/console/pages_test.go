package console

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
)

var pictures = flag.String("pictures", "", "save a picture of each page and dialog in this directory")

// visit goes to an address in the console, and waits until that page has loaded and shows some texts.
func (s scene) visit(page *browser.Page, address string, texts ...string) {
	page.Go(s.node.URL("/#" + address))
	page.Await("document.querySelector('main > .page')?.dataset.key === location.hash.split('?')[0] && !document.querySelector('.loading')")
	page.See(texts...)
}

// testEveryPage checks each page, and a dialog of each, on a desktop in the light and on a phone in the dark.
func (s scene) testEveryPage(t *testing.T) {
	long := strings.Repeat("long", 28)
	dead := s.send(t, long, long, client.Keys(long))
	s.consume(t, long, long, giveUp)
	s.send(t, long, long, client.After(time.Hour), client.Keys(long), client.Tag("tagged"))
	_, err := s.client.AddSchedule(t.Context(), client.Schedule{Name: long, Topic: long, Cron: "0 9 1 1 *", Zone: "Asia/Tokyo", Body: []byte(long)})
	require.NoError(t, err)

	page := s.open(t, "/")
	check := func(t *testing.T, name string) {
		for _, look := range []struct {
			scheme string
			width  int
		}{{"dark", 360}, {"light", 1280}} {
			page.Prefer(look.scheme)
			page.Resize(look.width, 900)
			assert.Equal(t, look.scheme == "dark", browser.Eval[bool](page, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`))
			assert.Empty(t, browser.Eval[[]string](page, tooWide), "%s, %d pixels wide", name, look.width)
			if *pictures != "" {
				file := fmt.Sprintf("%.24s-%s.png", regexp.MustCompile(`\W+`).ReplaceAllString(name, "_"), look.scheme)
				require.NoError(t, os.WriteFile(filepath.Join(*pictures, file), page.Screenshot(), 0o600))
			}
			t.Run("is accessible", func(t *testing.T) { assert.Empty(t, violations(t, page), "%s, %s", name, look.scheme) })
		}
	}
	for _, p := range []struct{ address, text, dialog string }{
		{"/", "Leader", ""},
		{"/topics?filter=long", long, "New topic"},
		{"/topics/" + long, "tagged", "Send a message"},
		{"/groups?filter=long", long, "New webhook"},
		{"/groups/" + long, "Retry policy", "Reset"},
		{"/dead-letters/" + long, dead.ID, "Delete all"},
		{"/schedules", long, "New schedule"},
		{"/schedules/" + long, "Asia/Tokyo", ""},
		{"/messages?q=" + dead.ID, "Download", ""},
		{"/cluster", "Active version", ""},
	} {
		s.visit(page, p.address, p.text)
		check(t, p.address)
		tabThrough(t, page, p.address)
		if p.dialog != "" {
			page.Click(p.dialog)
			check(t, p.dialog)
			page.Press(browser.Escape)
			page.Await(fmt.Sprintf("document.activeElement.innerText === %q", p.dialog))
		}
	}
	t.Run("the check finds a planted fault", func(t *testing.T) {
		browser.Eval[bool](page, "Boolean(document.querySelector('header').appendChild(document.createElement('button')))")
		assert.Contains(t, strings.Join(violations(t, page), "\n"), "button-name")
	})
}

// tooWide lists what scrolls sideways, but for a hex dump.
const tooWide = `[document.documentElement, ...document.querySelectorAll('.scrolls, dialog, #sections')]
	.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML.slice(0, 200))`

// tabThrough checks that the Tab key reaches each control, and that the focus shows there.
func tabThrough(t *testing.T, page *browser.Page, name string) {
	controls := browser.Eval[int](page, `(() => {
		const isControl = (e) => e.matches('a, button, input') || e.onclick || e.onkeydown;
		window.unreached = new Set([...document.querySelectorAll('body *')].filter((e) => isControl(e) && e.checkVisibility()));
		document.onkeyup = ({ target }) => getComputedStyle(target).outlineStyle !== 'none' && unreached.delete(target);
		document.querySelector('a').focus();
		unreached.delete(document.activeElement);
		return unreached.size;
	})()`)
	// Other tests' rows may come and go meanwhile.
	const left = "[...unreached].filter((e) => e.isConnected).map((e) => e.outerHTML)"
	for presses := 0; presses < 2*controls && len(browser.Eval[[]string](page, left)) > 0; presses++ {
		page.Press(browser.Tab)
	}
	assert.Empty(t, browser.Eval[[]string](page, left), name)
}

const axeVersion = "4.14.1"

var axeSource = sync.OnceValues(func() ([]byte, error) {
	dir := "../../bin/axe-core-" + axeVersion
	script := dir + "/node_modules/axe-core/axe.min.js"
	if _, err := os.Stat(script); err != nil {
		output, err := exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", dir, "axe-core@"+axeVersion).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("install axe-core with npm: %w\n%s", err, output)
		}
	}
	return os.ReadFile(script)
})

// violations returns what axe-core finds against WCAG 2.2, levels A and AA, and against its own best practices.
func violations(t *testing.T, page *browser.Page) []string {
	source, err := axeSource()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	if !browser.Eval[bool](page, "'axe' in window") {
		browser.Eval[bool](page, string(source)+"\n;true")
	}
	// A live page would change under the check, and might dim while that keeps the browser busy.
	return browser.Eval[[]string](page, `(async () => {
		const nextFrame = requestAnimationFrame;
		window.requestAnimationFrame = () => {};
		document.querySelectorAll('.stale').forEach((e) => e.classList.remove('stale'));
		const { violations } = await axe.run({
			runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'], resultTypes: ['violations'], preload: false,
		});
		window.requestAnimationFrame = nextFrame;
		return violations.flatMap((v) => v.nodes.map((n) => [v.id, n.html, n.failureSummary].join(': ')));
	})()`)
}
