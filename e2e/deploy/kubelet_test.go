package deploy

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// statefulSet has the fields that decide how a pod runs.
type statefulSet struct {
	Spec struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Policy      string `yaml:"podManagementPolicy"`
		Template    struct {
			Metadata struct{ Annotations map[string]string }
			Spec     podSpec
		}
	}
}

type podSpec struct {
	Security struct {
		User  int `yaml:"runAsUser"`
		Group int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
	Containers []container
	Volumes    []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
		Secret    struct {
			Mode  os.FileMode `yaml:"defaultMode"`
			Items []struct{ Key, Path string }
		}
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Lifecycle struct {
		PreStop struct{ Exec struct{ Command []string } } `yaml:"preStop"`
	}
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path, Port, Scheme string } `yaml:"httpGet"`
}

// release is the pods of one install of the chart. Its methods do the kubelet's part.
type release struct {
	group
	container
	manifests manifests
}

// install makes a release's pods, and starts none. Its Secret is the volume "certs".
func (s *site) install(im image, name, values string) release {
	t, all := s.t, render(s.t, name, values)
	set := find[statefulSet](t, all, "StatefulSet", name).Spec
	nodes := find[struct {
		Spec struct {
			Early bool `yaml:"publishNotReadyAddresses"`
		}
	}](t, all, "Service", set.ServiceName)
	require.True(t, nodes.Spec.Early && set.Policy == "Parallel", "no pod is ready alone, so each must start and get its name without that")
	require.Equal(t, s.user, set.Template.Spec.Security.User)

	r := release{container: set.Template.Spec.Containers[0], manifests: all}
	for i := range set.Replicas {
		podName := fmt.Sprintf("%s-%d", name, i)
		pod := s.newMachine(fmt.Sprintf("%s.%s.%s.svc.cluster.local", podName, set.ServiceName, namespace))
		pod.env, pod.serve = slices.Clone(im.env), slices.Concat(im.entrypoint, r.Args)
		for _, variable := range r.Env {
			if variable.From.Field.Path == "metadata.name" {
				variable.Value = podName
			}
			pod.env = append(pod.env, variable.Name+"="+variable.Value)
			for i, arg := range pod.serve {
				pod.serve[i] = strings.ReplaceAll(arg, "$("+variable.Name+")", variable.Value)
			}
		}
		for _, mount := range r.Mounts {
			pod.mount(r.fillVolume(pod, set.Template.Spec, mount.Name), mount.Path, !mount.ReadOnly)
		}
		pod.mount(writeFile(t, s.dir, pod.name+".hosts", ""), "/etc/hosts", false)
		r.group = append(r.group, pod)
	}
	return r
}

// fillVolume returns a folder that belongs to root, and that the pod gets at through its fsGroup.
func (r release) fillVolume(pod *machine, spec podSpec, name string) (dir string) {
	t := pod.site.t
	dir = pod.site.volume(pod.name + "-" + name)
	share := func(path string, mode os.FileMode) {
		require.NoError(t, os.Chown(path, 0, spec.Security.Group))
		require.NoError(t, os.Chmod(path, mode))
	}
	share(dir, 0o770|os.ModeSetgid)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	for _, volume := range spec.Volumes {
		if volume.Name != name {
			continue
		}
		for _, item := range volume.Secret.Items {
			share(writeFile(t, dir, item.Path, readFile(t, pod.site.volume("certs"), item.Key)), volume.Secret.Mode)
		}
		if volume.ConfigMap.Name != "" {
			for file, content := range find[configMap](t, r.manifests, "ConfigMap", volume.ConfigMap.Name).Data {
				writeFile(t, dir, file, content)
			}
		}
	}
	return dir
}

// startPods returns once their startup probes pass. A pod has its own name in /etc/hosts.
func (r release) startPods(pods ...*machine) {
	for _, pod := range pods {
		writeFile(r.t(), pod.site.dir, pod.name+".hosts", pod.Host.IP+" "+pod.name+"\n")
		pod.start()
	}
	r.await(r.Startup, pods...)
}

// deletePod runs the hook, which must succeed, and then stops the node.
func (r release) deletePod(pod *machine) {
	pod.succeed(r.Lifecycle.PreStop.Exec.Command...)
	assert.ErrorContains(r.t(), r.check(r.Readiness, pod), "503", "a pod that is drained must leave the Service")
	assert.NoError(r.t(), r.check(r.Liveness, pod))
	pod.node.Stop(syscall.SIGTERM)
}

func (r release) await(p probe, pods ...*machine) {
	r.t().Helper()
	for _, pod := range pods {
		eventually(r.t(), func(c *assert.CollectT) { assert.NoError(c, r.check(p, pod), pod.name) })
	}
}

func (r release) address(pod *machine, port string) string {
	for _, p := range r.Ports {
		if p.Name == port {
			return fmt.Sprintf("%s:%d", pod.Host.IP, p.Number)
		}
	}
	require.FailNow(r.t(), "the container has no such port", port)
	return ""
}

func (r release) check(p probe, pod *machine) error {
	request, err := http.NewRequest(http.MethodGet, strings.ToLower(p.Get.Scheme)+"://"+r.address(pod, p.Get.Port)+p.Get.Path, nil)
	if err != nil {
		return err
	}
	return pod.fetch(request)
}

// fetch fails unless a request to the machine gets 200.
func (m *machine) fetch(request *http.Request) error {
	client := http.Client{Timeout: rig.WaitLimit, Transport: &http.Transport{TLSClientConfig: m.trusting(), DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}
