// The packages that `lazyLibrary` loads. This file is CommonJS, because a `require` of a fixed name is the only
// import that is lazy, synchronous and followed by an application's bundler.
/* oxlint-disable typescript/no-unsafe-return -- each caller states the type */
module.exports = {
  '@cfworker/json-schema': () => require('@cfworker/json-schema'),
  '@pydantic/genai-prices': () => require('@pydantic/genai-prices'),
  '@smithy/core/event-streams': () => require('@smithy/core/event-streams'),
  'csv-parse/sync': () => require('csv-parse/sync'),
  diff: () => require('diff'),
  'eventsource-parser': () => require('eventsource-parser'),
  jstat: () => require('jstat'),
  'smol-toml': () => require('smol-toml'),
};
