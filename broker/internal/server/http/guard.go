package http

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// policy lets a page load only the console's own files. It also makes the browser
// refuse to parse any string as markup, so a message's text can only be text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guardBrowser keeps other sites from using an operator's browser against next. That
// matters with a login too, since the browser adds it to any site's requests.
//
// Requests must name the node by an IP address, as localhost, or by one of hosts,
// whose ports do not matter. Another site could otherwise point its own name at
// the node, and the browser would take the console for part of that site.
func guardBrowser(hosts []string, next http.Handler) http.Handler {
	known := []string{"localhost"}
	for _, host := range hosts {
		known = append(known, hostName(host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		name := hostName(r.Host)
		_, notAddress := netip.ParseAddr(name)
		switch {
		case notAddress != nil && !slices.Contains(known, name):
			fail(w, refusal(http.StatusForbidden, codeForbidden,
				"this node does not know itself as %.260q; use its IP address, or start it with that name in --http-host", name))
		case strings.HasPrefix(r.URL.Path, "/api/") && isCrossOrigin(r):
			fail(w, refusal(http.StatusForbidden, codeForbidden, "another site may not use this API"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hostName returns the host of HOST or HOST:PORT, in one spelling.
func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: strings.TrimSpace(host)}).Hostname()), ".")
}

// isCrossOrigin checks a read as strictly as a change, since one can start a
// backup or a long count. Other sites may still link to the pages.
func isCrossOrigin(r *http.Request) bool {
	return new(http.CrossOriginProtection).Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header}) != nil
}
