// An application that has only one of the two Prometheus clients. It throws unless its metrics are that client's own.
import assert from 'node:assert/strict';
import { Counter, Registry } from 'prom-client';
import { instrument, traceTools } from 'tracespec';
import { prometheusSink } from 'tracespec/prometheus';

const registry = new Registry();
const tools = traceTools({ look: () => 1 });
instrument(() => tools.look(), { sinks: [prometheusSink(registry)] })();

assert.ok(registry.getSingleMetric('agent_tool_calls_total') instanceof Counter);
void registry.metrics().then((text) => {
  assert.match(text, /^agent_tool_calls_total\{tool_name="look",success="true"\} 1$/m);
  console.log('The bundle works.');
});
