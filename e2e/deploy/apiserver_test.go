package deploy

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tminusmq/tminus/e2e/internal/daemon"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// apiServer is Kubernetes' own, on the sandbox's loopback. It has no controller and no node.
type apiServer struct {
	token  string
	client http.Client
}

func startAPIServer(t *testing.T) *apiServer {
	sandbox.Require(t)
	dir, keys, s := t.TempDir(), rig.MakeKeys(t), &apiServer{token: rand.Text()}
	server := tool(t, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1",
		"--advertise-address=10.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file="+keys.File("node.crt"), "--tls-private-key-file="+keys.File("node.key"),
		"--token-auth-file="+writeFile(t, dir, "tokens", s.token+",test,test,system:masters"),
		"--service-account-issuer=test", "--service-account-key-file="+keys.File("node.crt"), "--service-account-signing-key-file="+keys.File("node.key"),
		"--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false", "--watch-cache=false")
	daemon.Start(t, tool(t, "etcd", "--data-dir", path.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379", "--listen-peer-urls=http://127.0.0.1:2380"))
	daemon.Start(t, server)
	s.client = http.Client{Timeout: rig.WaitLimit, Transport: &http.Transport{TLSClientConfig: keys.Admin.TLS}}
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, s.post("/api/v1/namespaces", "",
			`{metadata: {name: `+namespace+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`))
	})
	return s
}

// post creates an object. A field that is unknown or given twice is an error, and so is a warning.
func (s *apiServer) post(collection, dryRun, object string) error {
	request, err := http.NewRequest(http.MethodPost, "https://127.0.0.1:6443"+collection+"?fieldValidation=Strict"+dryRun, strings.NewReader(object))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	body, err := io.ReadAll(response.Body)
	if warning := response.Header.Get("Warning"); response.StatusCode != http.StatusCreated || warning != "" {
		return fmt.Errorf("%s: %s", response.Status, cmp.Or(warning, string(body)))
	}
	return err
}

// validate has the server do all but store an object.
func (s *apiServer) validate(apiVersion, kind, object string) error {
	root := "/apis"
	if apiVersion == "v1" {
		root = "/api"
	}
	return s.post(path.Join(root, apiVersion, "namespaces", namespace, strings.ToLower(kind)+"s"), "&dryRun=All", object)
}

// childrenOf returns a pod and a claim as a StatefulSet's controller would make them. The
// server checks those more strictly than their templates.
func childrenOf(t *testing.T, all manifests) (pod, claim string) {
	type object struct {
		Metadata struct{ Name string }
		Spec     map[string]yaml.Node
	}
	set := find[struct {
		Spec struct {
			Template object
			Claims   []object `yaml:"volumeClaimTemplates"`
		}
	}](t, all, "StatefulSet", firstRelease).Spec
	var volume yaml.Node
	name := set.Claims[0].Metadata.Name
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{name: %s, persistentVolumeClaim: {claimName: %[1]s}}", name), &volume))
	volumes := set.Template.Spec["volumes"]
	volumes.Content = append(volumes.Content, volume.Content...)
	set.Template.Metadata.Name, set.Template.Spec["volumes"] = "pod", volumes
	encode := func(o object) string {
		text, err := yaml.Marshal(o)
		require.NoError(t, err)
		return string(text)
	}
	return encode(set.Template), encode(set.Claims[0])
}

func TestKubernetesAcceptsTheChart(t *testing.T) {
	t.Parallel()
	renderings := []manifests{render(t, firstRelease, ""), render(t, firstRelease, "replicas: 1"), render(t, firstRelease, allValues)}
	server := startAPIServer(t)
	for _, all := range renderings {
		pod, claim := childrenOf(t, all)
		// The priority classes come a moment after the start.
		eventually(t, func(c *assert.CollectT) { assert.NoError(c, server.validate("v1", "Pod", pod)) })
		assert.NoError(t, server.validate("v1", "PersistentVolumeClaim", claim))
		for _, m := range all {
			if m.Kind != "ServiceMonitor" { // its schema comes with the Prometheus Operator
				assert.NoError(t, server.validate(m.APIVersion, m.Kind, m.text), m.Kind)
			}
		}

		assert.ErrorContains(t, server.validate("v1", "Pod", strings.Replace(pod, "livenessProbe", "livelinessProbe", 1)), "unknown field")
		assert.ErrorContains(t, server.validate("v1", "Pod", strings.Replace(pod, "runAsNonRoot: true", "runAsNonRoot: false", 1)), "violates PodSecurity")
	}
}
