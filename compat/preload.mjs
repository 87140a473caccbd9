// Loaded into each runner: only loopback can be reached, and the example agent finds its provider there.
import '../test/support/offline.mjs';

process.env.OPENAI_BASE_URL = `${process.env.COMPAT_PROVIDER}/v1`;
