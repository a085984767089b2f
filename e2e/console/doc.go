// Package console tests what real nodes serve on their HTTP ports: metrics,
// health, the JSON API, and the web console in a real browser.
//
// Some tests need Chromium, promtool, or npm to install axe-core under bin/. Without
// them they are skipped, unless $CI is set. To take the README's picture anew:
//
//	go test ./e2e/console -run Screenshot -screenshot
package console
