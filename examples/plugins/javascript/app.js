// A policy that refuses a Service with many replicas and no health check.

const settingsSchema = {
  type: "object",
  required: ["fromReplicas"],
  properties: {
    fromReplicas: {
      description: "The number of replicas from which a health check is required.",
      type: "integer",
      minimum: 1,
    },
  },
};

export const review = {
  describe: () => ({ settingsSchema: JSON.stringify(settingsSchema) }),

  // The schema says all that there is to say of the settings.
  check: () => [],

  review(request) {
    const { fromReplicas } = JSON.parse(request.settings);
    const { replicas = 1, healthCheck } = JSON.parse(request.object).spec ?? {};
    if (replicas < fromReplicas || healthCheck?.path) {
      return { tag: "allow" };
    }
    const message = `is required for ${replicas} replicas`;
    return { tag: "deny", val: [{ path: "spec.healthCheck.path", message }] };
  },
};
