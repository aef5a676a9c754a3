package testcluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FeatureSet names a variant of OpenShift's CRDs.
type FeatureSet string

// Feature sets. Only TechPreview has the authoritativeAPI fields.
const (
	Default     FeatureSet = "Default"
	TechPreview FeatureSet = "TechPreviewNoUpgrade"
)

// SetFeatureSet installs a variant of the Machine and MachineSet CRDs until the
// next Reset. It starts the simulators afresh, so it comes first in a test.
func (c *Cluster) SetFeatureSet(ctx context.Context, set FeatureSet) error {
	c.stopSimulators() // an open watch goes on pruning by the old schema
	if err := c.installCRDs(ctx, set); err != nil {
		return err
	}
	return c.startSimulators(ctx)
}

func (c *Cluster) installCRDs(ctx context.Context, set FeatureSet) error {
	if c.featureSet == set || c.clusterAPI != "" {
		return nil
	}
	module, err := moduleDir(ctx, "github.com/openshift/api")
	if err != nil {
		return err
	}
	c.featureSet = ""
	for _, resource := range []string{"machines", "machinesets"} {
		file := fmt.Sprintf("0000_10_machine-api_01_%s-%s.crd.yaml", resource, set)
		if err := c.ApplyPath(ctx, filepath.Join(module, "machine", "v1beta1", "zz_generated.crd-manifests", file)); err != nil {
			return err
		}
	}
	c.featureSet = set
	return c.await(ctx, "the "+string(set)+" schema", c.checkSchema)
}

// checkSchema tells which schema is in force by whether authoritativeAPI gets a default.
func (c *Cluster) checkSchema(ctx context.Context) error {
	probe := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe"}}
	if err := c.Client.Create(ctx, probe, client.DryRunAll); err != nil {
		return err
	}
	if (probe.Spec.AuthoritativeAPI != "") != (c.featureSet == TechPreview) {
		return errors.New("the previous schema is still in force")
	}
	return nil
}

// InstallOpenShiftCRD installs one more of OpenShift's own CRDs, such as that of
// "images" in "config/v1", until the next Reset.
func (c *Cluster) InstallOpenShiftCRD(ctx context.Context, api, resource string) error {
	module, err := moduleDir(ctx, "github.com/openshift/api")
	if err != nil {
		return err
	}
	return c.ApplyPath(ctx, filepath.Join(module, api, "zz_generated.crd-manifests", "0000_10_config-operator_01_"+resource+".crd.yaml"))
}
