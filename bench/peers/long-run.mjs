// The peers on a long run. Each returns a function that does `work` under it.

/** The spans are exported as JSON, and dropped. */
export async function withOpenInference(OpenAI, work) {
  const { OpenAIInstrumentation } = await import('@arizeai/openinference-instrumentation-openai');
  const { SimpleSpanProcessor, TracerProvider } = await import('@opentelemetry/sdk-trace');
  let characters = 0;
  const exporter = {
    export(spans, done) {
      for (const { attributes } of spans) characters += JSON.stringify(attributes).length;
      done({ code: 0 });
    },
    shutdown: async () => {},
  };
  const tracerProvider = new TracerProvider({
    spanLimits: { attributeCountLimit: 100_000 },
    spanProcessors: [new SimpleSpanProcessor({ exporter })],
  });
  new OpenAIInstrumentation({ tracerProvider }).manuallyInstrument(OpenAI);
  return async () => {
    await work();
    if (characters === 0) throw new Error('OpenInference exported no span.');
  };
}

export async function withNock(mode, folder, work) {
  const { back } = (await import('nock')).default;
  back.fixtures = folder;
  back.setMode(mode);
  return async () => {
    const { nockDone } = await back('run.json');
    await work();
    nockDone();
  };
}
