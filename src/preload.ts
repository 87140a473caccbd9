// Wraps `fetch` before any client is built, for runtimes where it cannot be reached afterwards.
import { fetchWrapper } from './transport/early-clients.ts';
import { tapGlobalFetch } from './transport/tap.ts';

tapGlobalFetch();
fetchWrapper().isPreloaded = true;
