/** See bundle-plugin.mjs. */
declare module '*?bundled' {
  const text: string;
  export default text;
}
