#include "infiniop/core/operator.h"
#include "infiniop/core/scalar.h"
#include "infiniop/sort/sample/sample.h"

#include <infiniop/ops/random_sample.h>

using namespace infini;

namespace {

struct RandomSample {
    static constexpr Signature kSignature{"random_sample", output("result"), input("probs")};
    using Args = sample::Args;

    static Plan<Args> plan(const Device &device, const Tensor &result, const Tensor &probs) {
        requireRank(NAMED(probs), 1, 1);
        requireOneElement(NAMED(result));
        return sample::plan(device, result.permuted({Tensor::kNewAxis}), probs.permuted({Tensor::kNewAxis, 0}));
    }
};

struct RandomSampleBatch {
    static constexpr Signature kSignature{"random_sample_batch", output("result"), input("probs")};
    struct Args {
        sample::Args sampling;
        int rows;
    };

    static Plan<Args> plan(const Device &device, const Tensor &result, const Tensor &probs) {
        requireRank(NAMED(probs), 2, 2);
        requireShape(NAMED(result), Dims{probs.shape[0]}, NAMED(probs));
        const auto pick = sample::plan(device, result, probs);
        return {pick.workspace,
                [pick, rows = probs.shape[0], canAddress = device.addressCheck()](const Args &args, Context context) {
                    REQUIRE(args.rows == rows, kBadParam, "batch_size is {}, but probs has {} rows", args.rows, rows);
                    if (rows == 0) return;
                    const sample::Args &s = args.sampling;
                    REQUIRE(s.random != nullptr && s.topP != nullptr && s.topK != nullptr && s.temperature != nullptr,
                            kNullPointer, "one of random_val, topp, topk and temperature is NULL");
                    // InfiniCore's Python callers cut these three pointers to 32 bits, and carry on if the call fails.
                    const auto requireAddressable = [&](const char *name, const void *data) {
                        REQUIRE(canAddress(data), kBadParam, "{} is at {}, which the device cannot address", name,
                                data);
                    };
                    requireAddressable("result", s.result);
                    requireAddressable("probs", s.logits);
                    requireAddressable("workspace", context.workspace);
                    pick.run(s, context);
                }};
    }

    static Args bind(void *result, const void *probs, const float *random, const float *topP, const int *topK,
                     const float *temperature, int rows) {
        return {{result, probs, random, topP, topK, temperature}, rows};
    }
};

} // namespace

infiniStatus_t infiniopCreateRandomSampleDescriptor(infiniopHandle_t handle, infiniopRandomSampleDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t result,
                                                    infiniopTensorDescriptor_t probs) {
    return create<RandomSample>(handle, desc_ptr, result, probs);
}

infiniStatus_t infiniopGetRandomSampleWorkspaceSize(infiniopRandomSampleDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCreateRandomSampleBatchDescriptor(infiniopHandle_t handle,
                                                         infiniopRandomSampleDescriptor_t *desc_ptr,
                                                         infiniopTensorDescriptor_t result,
                                                         infiniopTensorDescriptor_t probs) {
    return create<RandomSampleBatch>(handle, desc_ptr, result, probs);
}

infiniStatus_t infiniopRandomSample(infiniopRandomSampleDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *result, const void *probs, float random_val, float topp, int topk,
                                    float temperature, void *stream) {
    return execute<RandomSample>(desc, {workspace, workspace_size}, stream, result, probs, &random_val, &topp, &topk,
                                 &temperature);
}

infiniStatus_t infiniopRandomSampleBatch(infiniopRandomSampleDescriptor_t desc, void *workspace, size_t workspace_size,
                                         void *result, const void *probs, const float *random_val, const float *topp,
                                         const int *topk, const float *temperature, int batch_size, void *stream) {
    return execute<RandomSampleBatch>(desc, {workspace, workspace_size}, stream, result, probs, random_val, topp, topk,
                                      temperature, batch_size);
}

infiniStatus_t infiniopDestroyRandomSampleDescriptor(infiniopRandomSampleDescriptor_t desc) { return destroy(desc); }

OPERATOR(RandomSample, RandomSample::kSignature, .run = "random_val topp topk temperature");
OPERATOR_FORM(RandomSampleBatch, RandomSample, RandomSampleBatch, RandomSampleBatch, RandomSampleBatch::kSignature,
              .run = "random_val topp topk temperature batch_size");
