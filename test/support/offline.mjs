// No test may reach a host other than loopback, and no SDK may call home.
import { Socket } from 'node:net';

Object.assign(process.env, {
  DO_NOT_TRACK: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
});
for (const name of Object.keys(process.env)) {
  if (
    /^(OPENAI|ANTHROPIC|GEMINI|GOOGLE|LANGSMITH|LANGCHAIN)_(API_KEY|AUTH_TOKEN|BASE_URL)$|^(HTTPS?|ALL)_PROXY$/i.test(
      name,
    )
  ) {
    delete process.env[name];
  }
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1|\[::1\])$/;
const connect = Reflect.get(Socket.prototype, 'connect');

Socket.prototype.connect = function (...args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const host = typeof first === 'object' ? first.host : typeof second === 'string' ? second : undefined;
  if (!host || LOOPBACK.test(host)) return connect.apply(this, args);
  process.nextTick(() => this.destroy(new Error(`Tests may reach loopback only, not ${host}`)));
  return this;
};
