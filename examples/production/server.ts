// node examples/production/server.ts, then: curl 'localhost:9464/ask?q=cancel+1042+now&session=s1' localhost:9464/metrics
import { createServer, type Server } from 'node:http';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { logSink, sessionSink, type Sink } from 'tracespec';
import { prometheusSink } from 'tracespec/prometheus';
import { createAgent } from './agent.ts';

export function serve(port: number, sinks: Sink[] = []): Server {
  const registry = new Registry();
  const agent = createAgent([prometheusSink(registry), ...sinks]);

  return createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://localhost');
    if (pathname === '/metrics') {
      response.setHeader('content-type', registry.contentType).end(await registry.metrics());
    } else {
      const sessionId = searchParams.get('session') ?? undefined;
      response.end(await agent.with({ sessionId })(searchParams.get('q') ?? ''));
    }
  }).listen(port, '127.0.0.1');
}

if (process.argv[1] === import.meta.filename) serve(9464, [logSink(pino()), sessionSink('.tmp/sessions.jsonl')]);
