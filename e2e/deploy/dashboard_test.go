package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/internal/daemon"
)

// prometheusAddress is on the sandbox's loopback.
const prometheusAddress = "127.0.0.1:9090"

type serviceMonitor struct {
	Spec struct {
		Endpoints []struct {
			Port, Path, Scheme, Interval string
			TLS                          struct {
				ServerName string `yaml:"serverName"`
				CA         struct{ Secret struct{ Key string } }
			} `yaml:"tlsConfig"`
			Relabelings []struct {
				Target      string   `yaml:"targetLabel"`
				Sources     []string `yaml:"sourceLabels"`
				Replacement string
			}
		}
	}
}

// startPrometheus has it scrape a release as the Prometheus Operator would, by the ServiceMonitor.
func startPrometheus(t *testing.T, k cluster) {
	dir, keys := t.TempDir(), k.app.site.volume("certs")
	prometheus := tool(t, "prometheus", "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", dir, "--web.listen-address", prometheusAddress)
	password := writeFile(t, keys, "monitor.secret", "a secret for this test")
	eventually(t, func(c *assert.CollectT) {
		_, _ = k.app.run("tminus", "user", "add", "prometheus", "--monitor", "--new-secret-file", "/keys/monitor.secret") // a repeat is refused
		assert.Contains(c, k.app.succeed("tminus", "user", "list"), "prometheus")
	})

	endpoint := find[serviceMonitor](t, k.a.manifests, "ServiceMonitor", firstRelease).Spec.Endpoints[0]
	var targets, rules []string
	for _, pod := range k.a.group {
		name, _, _ := strings.Cut(pod.name, ".")
		targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {__meta_kubernetes_pod_name: %s}}", k.a.address(pod, endpoint.Port), name))
	}
	for _, rule := range endpoint.Relabelings {
		rules = append(rules, fmt.Sprintf("{target_label: %s, source_labels: %s, replacement: %q}", rule.Target, rule.Sources, cmp.Or(rule.Replacement, "$1")))
	}
	alerts, err := filepath.Abs(filepath.Join(deployDir, "monitoring", "alerts.yml"))
	require.NoError(t, err)
	writeFile(t, dir, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: %s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: serviceMonitor
    scheme: %s
    metrics_path: %s
    tls_config: {server_name: %s, ca_file: %q}
    basic_auth: {username: prometheus, password_file: %q}
    static_configs: [%s]
    relabel_configs: [%s]
`, endpoint.Interval, alerts, endpoint.Scheme, endpoint.Path, endpoint.TLS.ServerName, filepath.Join(keys, endpoint.TLS.CA.Secret.Key),
		password, strings.Join(targets, ", "), strings.Join(rules, ", ")))
	daemon.Start(t, prometheus)
}

func askPrometheus[T any](t require.TestingT, path string, parameters url.Values) T {
	response, err := http.Get("http://" + prometheusAddress + "/api/v1/" + path + "?" + parameters.Encode())
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // it was only read
	var reply struct {
		Data  T
		Error string
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
	require.Empty(t, reply.Error, parameters)
	return reply.Data
}

type sample struct {
	Metric map[string]string
	Value  [2]json.RawMessage // the time, and the number as a string
}

func (s sample) value() string { return strings.Trim(string(s.Value[1]), `"`) }

// dashboard is as much of Grafana's format as has queries.
type dashboard struct {
	Templating struct {
		List []struct{ Name, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

var (
	labelValues = regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`{{(\w+)}}`)
)

// knownValues are what the first query of some panels must give, after [cluster.fillPanels].
var knownValues = map[string]string{
	"Nodes ready": "3", "Pending": "2", "Groups switched off": "0", "In flight under a lease": "1",
	"Schedules": "1", "Paused topics": "1", "Release limit a second": "7",
}

// fillPanels gives every panel something to show. It is safe to repeat.
func (k cluster) fillPanels(t require.TestingT) {
	for _, line := range []string{
		"send --idempotency-key leased leased x", "send --level 1 ticks x", "schedule add tick --every 1s ticks x",
		"topic create held", "topic pause held", "topic rate held 7", "send --idempotency-key held --after 100ms held x",
	} {
		_, err := k.app.run(strings.Fields("tminus " + line)...)
		require.NoError(t, err)
	}
	pod := k.a.group[0]
	request, err := http.NewRequest(http.MethodPost, "https://"+k.a.address(pod, "http")+"/api/topics/leased/receive",
		strings.NewReader(`{"group": "workers", "invisible": "1h"}`))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth("admin", strings.TrimSpace(readFile(pod.site.t, pod.site.volume("certs"), "admin.secret")))
	require.NoError(t, pod.fetch(request))
}

// testDashboard runs each query as Grafana would. Each must find a number, and the labels of its legend.
func testDashboard(t *testing.T, k cluster) {
	startPrometheus(t, k)
	var d dashboard
	require.NoError(t, json.Unmarshal([]byte(readFile(t, deployDir, "monitoring", "dashboard.json")), &d))
	const job = "tminus/" + namespace + "/" + firstRelease
	variables := strings.NewReplacer("$job", job, "$__rate_interval", "1m")

	jobs := labelValues.FindStringSubmatch(d.Templating.List[1].Query)
	require.NotNil(t, jobs)
	eventually(t, func(c *assert.CollectT) {
		require.Equal(c, []string{job}, askPrometheus[[]string](c, "label/"+jobs[2]+"/values", url.Values{"match[]": {jobs[1]}}))
	})
	eventually(t, func(c *assert.CollectT) { k.fillPanels(c) })
	for _, panel := range d.Panels {
		for i, target := range panel.Targets {
			eventually(t, func(c *assert.CollectT) {
				samples := askPrometheus[struct{ Result []sample }](c, "query", url.Values{"query": {variables.Replace(target.Expr)}}).Result
				if !assert.True(c, slices.ContainsFunc(samples, func(s sample) bool { return s.value() != "NaN" }), "no data for %s", target.Expr) {
					k.fillPanels(c) // a rate needs a change between two scrapes
				}
				for _, s := range samples {
					for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
						assert.Contains(c, s.Metric, label[1], panel.Title)
					}
					if want, known := knownValues[panel.Title]; known && i == 0 {
						assert.Equal(c, want, s.value(), panel.Title)
					}
				}
			})
		}
	}

	for _, group := range askPrometheus[struct {
		Groups []struct {
			Rules []struct{ Name, LastError string }
		}
	}](t, "rules", nil).Groups {
		for _, rule := range group.Rules {
			assert.Empty(t, rule.LastError, rule.Name)
		}
	}
}
