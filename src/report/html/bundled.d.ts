/** See bundle-plugin.ts. */
declare module 'bundled:*' {
  const text: string;
  export default text;
}
