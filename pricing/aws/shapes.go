package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/pricing"
)

const maxFilterValues = 100

// typeFilter selects types without failing the whole call over an unknown one,
// as the InstanceType parameter does.
func typeFilter(names []string) []types.Filter {
	return []types.Filter{{Name: new("instance-type"), Values: names}}
}

func (r *region) shapes(ctx context.Context, instanceTypes []string) error {
	client := ec2.NewFromConfig(r.cfg)
	found := map[string]bool{}
	for names := range slices.Chunk(instanceTypes, maxFilterValues) {
		infos, err := allPages(func(token *string) ([]types.InstanceTypeInfo, *string, error) {
			page, err := client.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{
				Filters: typeFilter(names), MaxResults: new(int32(100)), NextToken: token,
			})
			if err != nil {
				return nil, nil, err
			}
			return page.InstanceTypes, page.NextToken, nil
		})
		if err != nil {
			return err
		}
		for _, info := range infos {
			if name, shape := string(info.InstanceType), shapeOf(info); shape.Arch != 0 && shape.CPU > 0 && shape.MemoryMiB > 0 {
				r.sheet.Shapes[name], found[name], found[Every] = shape, true, true
			}
		}
	}
	return unanswered(instanceTypes, func(name string) bool { return found[name] })
}

// shapeOf leaves the architecture empty for a Mac, which cannot be a node.
func shapeOf(info types.InstanceTypeInfo) (shape pricing.Shape) {
	if info.ProcessorInfo == nil || info.VCpuInfo == nil || info.MemoryInfo == nil {
		return shape
	}
	switch supported := info.ProcessorInfo.SupportedArchitectures; {
	case slices.Contains(supported, types.ArchitectureTypeX8664):
		shape.Arch = arch.AMD64
	case slices.Contains(supported, types.ArchitectureTypeArm64):
		shape.Arch = arch.ARM64
	}
	shape.CPU, shape.MemoryMiB = int64(sdk.ToInt32(info.VCpuInfo.DefaultVCpus)), sdk.ToInt64(info.MemoryInfo.SizeInMiB)
	if info.GpuInfo == nil {
		return shape
	}
	for _, gpu := range info.GpuInfo.Gpus {
		// A shape's GPUs become nvidia.com/gpu. A fraction of one has a count of
		// 0, yet its node has a device.
		if strings.EqualFold(sdk.ToString(gpu.Manufacturer), "NVIDIA") {
			shape.GPUs += int64(max(sdk.ToInt32(gpu.Count), sdk.ToInt32(gpu.LogicalGpuCount), 1))
		}
	}
	return shape
}
