import type { ModelDouble } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import { now } from '../util/clock.ts';
import { hasRedacted, markRedactedAsUnknown } from './recording/redact.ts';

/** Keeps a run that starts inside another under that one's script, recording and budgets. */
export function inheritModel(run: Run, outer: Run): void {
  if (outer.closed && !outer.modelDouble) return;
  run.endpoints.include(outer.endpoints);
  const isScripted = outer.collector.source === 'scripted';
  run.on('liveRequest', () => {
    if (outer.stopped) throw outer.stopped.error;
    if (isScripted) {
      throw new Error('This run is inside a scripted one, which sends nothing to a provider. Record it by itself.');
    }
    outer.assertMayGoLive();
  });
  if (outer.modelDouble) run.modelDouble ??= borrowed(outer.modelDouble, outer, run);
}

function borrowed(double: ModelDouble, outer: Run, run: Run): ModelDouble {
  const startedAt = now();
  let replayedMs = 0;
  let servedRedacted = false;
  run.on('settle', () => {
    if (replayedMs > 0) run.emit({ type: 'run-end', durationMs: now() - startedAt + replayedMs });
    if (servedRedacted) markRedactedAsUnknown(run);
  });

  return (request) => {
    if (outer.stopped) throw outer.stopped.error;
    if (outer.closed) throw new Error('The run around this one has ended, and with it its script or recording.');
    try {
      const route = double(request);
      run.emit({ type: 'source', source: outer.collector.source });
      if (typeof route === 'object' && route.original) {
        replayedMs += route.original.durationMs;
        servedRedacted ||= hasRedacted(route.body);
      }
      return route;
    } catch (error) {
      return outer.refuse(error as Error);
    }
  };
}
