// Each gives its client, or nothing where that is not installed. This file is CommonJS, because a `require` inside
// `try` is the only import that an application's bundler follows if the package is there, and lets be if it is not.
module.exports = [
  () => {
    try {
      return require('prom-client');
    } catch {
      return undefined;
    }
  },
  () => {
    try {
      return require('@prometheus-io/client');
    } catch {
      return undefined;
    }
  },
];
