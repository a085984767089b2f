package http

import (
	"embed"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/internal/filelimit"
)

//go:embed static
var static embed.FS

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // if the caller has gone, nobody is left to tell
}

func (s *Server) routes(files filelimit.Shares) http.Handler {
	routes := http.NewServeMux()
	// Probes and scrapers use whatever name they have found, and get no message.
	routes.HandleFunc("GET /healthz", s.health)
	routes.HandleFunc("GET /readyz", s.readiness)
	routes.Handle("GET /metrics", s.requiring((*auth.User).MayMonitor, s.Metrics))
	routes.Handle("/", guardBrowser(s.Hosts, pages()))
	routes.Handle("/api/", guardBrowser(s.Hosts, s.requiring(nil, limitRequests(files, s.api()))))
	return routes
}

type route struct {
	method, path string
	handler      http.Handler
}

// apiRoutes returns all of the API. A test holds openapi.yaml to it.
func (s *Server) apiRoutes() []route {
	filter := []string{"key", "keyPrefix", "tag", "from", "until"}
	filterAndPage := slices.Concat(filter, []string{"limit", "cursor"})
	return []route{
		{http.MethodGet, "/api/session", query(s, (*request).session)},
		{http.MethodPost, loginPath, query(s, (*request).logIn)},
		{http.MethodPost, "/api/logout", query(s, (*request).logOut)},
		{http.MethodPost, "/api/version-limit", action(s, (*request).limitVersion)},
		{http.MethodPost, "/api/resume", action(s, (*request).resume)},

		{http.MethodGet, "/api/status", query(s, (*request).status)},
		{http.MethodGet, "/api/activity", query(s, (*request).activity)},
		{http.MethodGet, "/api/search", query(s, (*request).search, "q", "topic", "limit", "cursor")},
		{http.MethodGet, "/api/forecast", query(s, (*request).forecast, "span", "topic")},
		{http.MethodGet, "/api/messages", query(s, (*request).lives, "q", "topic")},
		{http.MethodGet, "/api/topics", query(s, (*request).topics)},
		{http.MethodGet, "/api/topics/{topic}", query(s, (*request).topic)},
		{http.MethodGet, "/api/topics/{topic}/messages/{id}", query(s, (*request).message)},
		{http.MethodGet, "/api/topics/{topic}/messages/{id}/body", http.HandlerFunc(s.downloadBody)},
		{http.MethodGet, "/api/topics/{topic}/pending", query(s, (*request).pending, filterAndPage...)},
		{http.MethodGet, "/api/topics/{topic}/pending/count", query(s, (*request).countPending, filter...)},
		{http.MethodPost, "/api/topics/{topic}/create", action(s, (*request).createTopic)},
		{http.MethodPost, "/api/topics/{topic}/max-age", action(s, (*request).setMaxAge)},
		{http.MethodPost, "/api/topics/{topic}/cancel", action(s, (*request).cancel)},
		{http.MethodPost, "/api/topics/{topic}/move", action(s, (*request).move)},
		{http.MethodPost, "/api/topics/{topic}/pause", action(s, (*request).pauseReleases)},
		{http.MethodPost, "/api/topics/{topic}/release-rate", action(s, (*request).limitReleases)},
		{http.MethodPost, "/api/topics/{topic}/bulk-changes", action(s, (*request).startBulkChange)},
		{http.MethodGet, "/api/topics/{topic}/bulk-changes", query(s, (*request).runningBulkChanges)},
		{http.MethodGet, "/api/topics/{topic}/bulk-changes/{id}", query(s, (*request).bulkChange)},
		{http.MethodGet, "/api/pending", query(s, (*request).pending, filterAndPage...)},
		{http.MethodGet, "/api/schedules", query(s, (*request).schedules, "topic", "prefix", "limit", "cursor")},
		{http.MethodGet, "/api/schedules/{schedule}", query(s, (*request).schedule)},
		{http.MethodPost, "/api/schedules/{schedule}/add", action(s, (*request).addSchedule)},
		{http.MethodPost, "/api/schedules/{schedule}/set", action(s, (*request).setSchedule)},
		{http.MethodPost, "/api/schedules/{schedule}/pause", action(s, (*request).pauseSchedule)},
		{http.MethodPost, "/api/schedules/{schedule}/resume", action(s, (*request).resumeSchedule)},
		{http.MethodPost, "/api/schedules/{schedule}/run", action(s, (*request).runSchedule)},
		{http.MethodPost, "/api/schedules/{schedule}/delete", action(s, (*request).deleteSchedule)},
		{http.MethodGet, "/api/groups", query(s, (*request).groups)},
		{http.MethodGet, "/api/groups/{group}", query(s, (*request).group)},
		{http.MethodGet, "/api/groups/{group}/dead-letters", query(s, (*request).deadLetters, "limit", "cursor")},
		{http.MethodPost, "/api/groups/{group}/dead-letters/resend", actionWithin(s, letterLimits, (*request).resendLetters)},
		{http.MethodPost, "/api/groups/{group}/dead-letters/delete", actionWithin(s, letterLimits, (*request).deleteLetters)},
		{http.MethodPost, "/api/groups/{group}/resend", action(s, (*request).resend)},
		{http.MethodPost, "/api/groups/{group}/reset", action(s, (*request).resetGroup)},
		{http.MethodPost, "/api/groups/{group}/unsubscribe", action(s, (*request).unsubscribe)},
		{http.MethodPost, "/api/groups/{group}/switch", action(s, (*request).switchGroup)},
		{http.MethodPost, "/api/groups/{group}/policy", action(s, (*request).changePolicy)},

		{http.MethodPost, "/api/topics/{topic}/messages", actionWithin(s, sendLimits, (*request).send)},
		{http.MethodPost, "/api/topics/{topic}/receive", actionWithin(s, receiveLimits, (*request).receive)},
		{http.MethodPost, "/api/groups/{group}/ack", action(s, (*request).ack)},
		{http.MethodPost, "/api/groups/{group}/retry", action(s, (*request).retry)},
		{http.MethodPost, "/api/groups/{group}/webhook", action(s, (*request).setWebhook)},
		{http.MethodPost, "/api/groups/{group}/webhook/remove", action(s, (*request).removeWebhook)},

		{http.MethodGet, "/api/backup", s.requiring((*auth.User).MayAdminister, http.HandlerFunc(s.backup))},
		{http.MethodGet, "/api/openapi.yaml", http.HandlerFunc(serveOpenAPI)},
	}
}

// parameters returns those that the route's query may have.
func (r route) parameters() []string {
	e, _ := r.handler.(endpoint)
	return e.parameters
}

func (s *Server) api() http.Handler {
	routes, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range s.apiRoutes() {
		routes.Handle(route.method+" "+route.path, checkingParameters(route.parameters(), route.handler))
		methods[route.path] = append(methods[route.path], route.method)
	}
	for path, allowed := range methods {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			fail(w, refusal(http.StatusMethodNotAllowed, codeInvalid, "this route takes %s, not %.20s", strings.Join(allowed, " or "), r.Method))
		})
	}
	routes.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, refusal(http.StatusNotFound, codeNotFound, "there is no route %.100q; docs/api.md lists them", r.URL.Path))
	})
	return routes
}

// pages serves the console's files. They hold no data, and one is the login page, so they need no login.
func pages() http.Handler {
	files, _ := fs.Sub(static, "static") // it fails only for a malformed name
	return http.FileServerFS(files)
}
