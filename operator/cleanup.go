package operator

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/lease"
)

// Cleanup deletes the controller that a stopped operator has left running, and
// the operator's lease. It waits for that lease until ctx ends. Bounds and
// finalizers stay, since they are those of OpenShift's operator too.
func Cleanup(ctx context.Context, config *rest.Config, namespace string) error {
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return lease.Retire(ctx, kube.CoordinationV1(), namespace, operatorName, func(ctx context.Context) error {
		deployments := kube.AppsV1().Deployments(namespace)
		found, err := deployments.Get(ctx, deploymentName, metav1.GetOptions{})
		if err == nil && ours(found) {
			err = deployments.Delete(ctx, deploymentName, *metav1.NewPreconditionDeleteOptions(string(found.UID)))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the Deployment %s: %w", deploymentName, err)
		}
		return nil
	})
}
