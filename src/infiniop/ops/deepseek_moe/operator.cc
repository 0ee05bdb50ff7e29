#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/experts.h"
#include "infiniop/core/builder.h"
#include "infiniop/devices/upload.h"

#include <infiniop/ops/deepseek_moe.h>

using namespace infini;

namespace {

struct DeepseekMoe {
    static constexpr Signature kSignature{"deepseek_moe", output("out"), input("hidden"), input("topk_indices"),
                                          input("topk_weights")};
    struct Args {
        void *out;
        const void *hidden, *ids, *weights;
        const void *tables[3]; // Of the gates, the up and the down projections.
        bool areOnHost;

        const void *const *table(int64_t i) const { return static_cast<const void *const *>(tables[i]); }
    };

    static Args bind(void *out, const void *hidden, const void *ids, const void *weights, const void *gates,
                     const void *ups, const void *downs, bool areOnHost) {
        return {out, hidden, ids, weights, {gates, ups, downs}, areOnHost};
    }

    static void requireTables(const Args &args, int count, int elementBytes) {
        constexpr const char *kNames[] = {"gate_weights", "up_weights", "down_weights"};
        for (int i = 0; i < 3; ++i) {
            REQUIRE(args.tables[i] != nullptr, kNullPointer, "{} is NULL", kNames[i]);
            requireAligned(kNames[i], args.tables[i], sizeof(void *));
            for (int e = 0; args.areOnHost && e < count; ++e) {
                REQUIRE(args.table(i)[e] != nullptr, kNullPointer, "{}[{}] is NULL", kNames[i], e);
                requireAligned(kNames[i], args.table(i)[e], elementBytes);
            }
        }
    }

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &hidden, const Tensor &topk_indices,
                           const Tensor &topk_weights, size_t intermediate_size, size_t num_experts) {
        requireRank(NAMED(topk_indices), 2, 2);
        const auto chosen = static_cast<size_t>(topk_indices.shape[1]);
        REQUIRE(
            intermediate_size > 0 && intermediate_size <= 1 << 30 && chosen > 0 && chosen <= num_experts, kBadParam,
            "intermediate_size is {}, and each token has {} of {} experts; need a size of 1 to 2^30, and 1 expert or more of those",
            intermediate_size, chosen, num_experts);
        const auto layer =
            experts::plan(device, {NAMED(out), NAMED(hidden), NAMED(topk_indices), NAMED(topk_weights), num_experts,
                                   static_cast<int64_t>(intermediate_size), packed::Activation::kSwiglu});
        if (out.empty()) return {};

        const auto count = static_cast<int>(num_experts);
        PlanBuilder<Args> plan(device);
        const auto check = [count, bytes = sizeOf(hidden.dtype)](const Args &args, Context /*context*/) {
            requireTables(args, count, bytes);
        };
        plan.add(Plan<Args>{.run = check}, [](const Args &args) { return args; });

        const Buffer uploaded = plan.temporary(kI64, {3, count});
        const auto upload = planUpload(device, count);
        plan.when([](const Args &args) { return args.areOnHost; },
                  [&] {
                      for (int i = 0; i < 3; ++i) {
                          const auto bindUpload = [i](const Args &args, const void **table) {
                              return UploadArgs{table, args.table(i)};
                          };
                          plan.add(upload, bindUpload, uploaded.select(0, i));
                      }
                  });
        const auto bindLayer = [count](const Args &args, const void *const *copies) {
            const auto table = [&](int64_t i) { return args.areOnHost ? copies + i * count : args.table(i); };
            return experts::Args{args.out,
                                 args.hidden,
                                 args.ids,
                                 args.weights,
                                 {.tables = {table(0), table(1)}},
                                 {.tables = {table(2)}}};
        };
        plan.add(layer, bindLayer, uploaded);
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateDeepseekMoeDescriptor(infiniopHandle_t handle, infiniopDeepseekMoeDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t hidden,
                                                   infiniopTensorDescriptor_t topk_indices,
                                                   infiniopTensorDescriptor_t topk_weights, size_t intermediate_size,
                                                   size_t num_experts) {
    return create<DeepseekMoe>(handle, desc_ptr, out, hidden, topk_indices, topk_weights, intermediate_size,
                               num_experts);
}

infiniStatus_t infiniopGetDeepseekMoeWorkspaceSize(infiniopDeepseekMoeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDeepseekMoe(infiniopDeepseekMoeDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *out, const void *hidden, const void *topk_indices, const void *topk_weights,
                                   const void *const *gate_weights, const void *const *up_weights,
                                   const void *const *down_weights, void *stream) {
    return execute<DeepseekMoe>(desc, {workspace, workspace_size}, stream, out, hidden, topk_indices, topk_weights,
                                gate_weights, up_weights, down_weights, true);
}

infiniStatus_t infiniopDeepseekMoeWithDevicePtrs(infiniopDeepseekMoeDescriptor_t desc, void *workspace,
                                                 size_t workspace_size, void *out, const void *hidden,
                                                 const void *topk_indices, const void *topk_weights,
                                                 const void *gate_weight_ptrs, const void *up_weight_ptrs,
                                                 const void *down_weight_ptrs, void *stream) {
    return execute<DeepseekMoe>(desc, {workspace, workspace_size}, stream, out, hidden, topk_indices, topk_weights,
                                gate_weight_ptrs, up_weight_ptrs, down_weight_ptrs, false);
}

infiniStatus_t infiniopDestroyDeepseekMoeDescriptor(infiniopDeepseekMoeDescriptor_t desc) { return destroy(desc); }

OPERATOR(DeepseekMoe, DeepseekMoe::kSignature, .create = "intermediate_size num_experts",
         .run = "gate_weights up_weights down_weights");
OPERATOR_FORM(DeepseekMoeWithDevicePtrs, DeepseekMoe, DeepseekMoe, DeepseekMoeWithDevicePtrs, DeepseekMoe::kSignature,
              .create = "intermediate_size num_experts", .run = "gate_weight_ptrs up_weight_ptrs down_weight_ptrs");
