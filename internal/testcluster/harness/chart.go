package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/archscaler/archscaler/internal/testcluster"
)

// denial matches the API server's words for a right that RBAC does not give.
var denial = regexp.MustCompile(`cannot \w+ resource .*`)

// rendered holds the chart's objects for each list of values, since helm is slow to start.
var rendered struct {
	sync.Mutex
	objects map[string][]*unstructured.Unstructured
}

// chartValues returns the values with which the chart would run this command.
func chartValues(command string, flags []string) []string {
	if command == "operator" {
		return []string{"operator.enabled=true"}
	}
	if slices.Contains(flags, "--dry-run") || slices.Contains(flags, "--dry-run=true") {
		return []string{"dryRun=true"}
	}
	return nil
}

func (e *Env) render(values []string) []*unstructured.Unstructured {
	e.t.Helper()
	rendered.Lock()
	defer rendered.Unlock()
	key := strings.Join(values, ",")
	if rendered.objects == nil {
		rendered.objects = map[string][]*unstructured.Unstructured{}
	}
	if rendered.objects[key] == nil {
		objects, err := testcluster.RenderChart(e.t.Context(), values...)
		e.Must(err)
		rendered.objects[key] = objects
	}
	return rendered.objects[key]
}

// ChartAccount installs the RBAC that the chart has for these values, as given
// to --set, and returns the credentials of its Deployment. Each list of values
// gets objects of its own, so that their rights do not add up.
func (e *Env) ChartAccount(values ...string) *rest.Config {
	e.t.Helper()
	key := strings.Join(values, ",")
	if config := e.accounts[key]; config != nil {
		return config
	}
	suffix := fmt.Sprintf("-%d", len(e.accounts))
	objects := e.render(values)
	var account string
	for _, object := range objects {
		if object.GetKind() == "Deployment" && account == "" {
			account, _, _ = unstructured.NestedString(object.Object, "spec", "template", "spec", "serviceAccountName")
		}
	}
	e.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: account + suffix}})
	config, err := e.AsServiceAccount(e.t.Context(), testcluster.PoolNamespace, account+suffix)
	e.Must(err)
	for _, role := range e.grant(objects, account, suffix) {
		e.AwaitRights(config, role.Namespace, role.Rules...)
	}
	e.accounts[key] = config
	return config
}

func (e *Env) isChartAccount(config *rest.Config) bool {
	for _, account := range e.accounts {
		if account.BearerToken == config.BearerToken {
			return true
		}
	}
	return false
}

// grant copies the account's bindings and their roles, and returns the roles.
func (e *Env) grant(objects []*unstructured.Unstructured, account, suffix string) (roles []rbacv1.Role) {
	e.t.Helper()
	for _, object := range objects {
		if !strings.HasSuffix(object.GetKind(), "RoleBinding") {
			continue
		}
		var binding rbacv1.RoleBinding
		e.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding))
		if binding.Subjects[0].Name != account {
			continue
		}
		role := objects[slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
			return o.GetKind() == binding.RoleRef.Kind && o.GetName() == binding.RoleRef.Name && o.GetNamespace() == binding.Namespace
		})].DeepCopy()
		role.SetName(role.GetName() + suffix)
		binding.Name += suffix
		binding.RoleRef.Name += suffix
		binding.Subjects[0].Name += suffix
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&binding)
		e.Must(err)
		e.Create(role, &unstructured.Unstructured{Object: fields})
		roles = append(roles, rbacv1.Role{})
		e.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(role.Object, &roles[len(roles)-1]))
	}
	return roles
}

// AwaitRights waits until the API server's cache of RBAC has the rules.
func (e *Env) AwaitRights(config *rest.Config, namespace string, rules ...rbacv1.PolicyRule) {
	e.t.Helper()
	kube, err := kubernetes.NewForConfig(config)
	e.Must(err)
	for _, rule := range rules {
		wanted := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
		wanted.Resource, wanted.Subresource, _ = strings.Cut(rule.Resources[0], "/")
		if len(rule.ResourceNames) > 0 {
			wanted.Name = rule.ResourceNames[0]
		}
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: wanted}}
		e.Await("the right to "+wanted.Verb+" "+wanted.Resource, func() bool {
			answer, err := kube.AuthorizationV1().SelfSubjectAccessReviews().Create(e.t.Context(), review, metav1.CreateOptions{})
			return err == nil && answer.Status.Allowed
		})
	}
}
