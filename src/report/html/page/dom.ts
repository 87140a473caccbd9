import { printable } from '../../../render/text.ts';

export type Child = Node | string | false | null | undefined | readonly Child[];
export type Attributes = Record<string, string | number | boolean | undefined>;

/** Builds an element from `tag.class.class`. Strings become text nodes: the page never parses markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  selector: Tag | `${Tag}.${string}`,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag as Tag);
  if (classes.length > 0) element.className = classes.join(' ');
  return fill(element, children);
}

/** Replaces what an element holds. */
export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren();
  append(parent, children);
  return parent;
}

/** The same, where the focus may be inside: it passes to the new element that has the same id. */
export function redraw(parent: Element, ...children: Child[]): void {
  const { activeElement } = document;
  const id = parent.contains(activeElement) && activeElement!.id;
  fill(parent, children);
  if (id) document.getElementById(id)?.focus({ preventScroll: true });
}

/** A part of the page that the address can name. */
export const part = (name: string, ...children: Child[]): HTMLElement =>
  set(h('div.part', children), { id: `part-${name}` });

/** Shows as much of an element as fits, from its top, and then the first match in it. */
export function scrollToPart(element: HTMLElement): void {
  const mark = element.querySelector<HTMLElement>('.detail mark') ?? element.querySelector('mark');
  const box = mark?.closest('pre');
  if (box) box.scrollTop = mark!.offsetTop - box.clientHeight / 2;
  for (const each of [element, element.firstElementChild, mark]) each?.scrollIntoView({ block: 'nearest' });
}

function append(parent: Element, child: Child): void {
  if (!child) return;
  if (typeof child === 'string') parent.append(visible(child));
  else if (child instanceof Node) parent.append(child);
  else for (const each of child) append(parent, each);
}

/** Sets attributes; `undefined` removes one. */
export function set<Target extends Element>(element: Target, attributes: Attributes): Target {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, visible(String(value)));
  }
  return element;
}

/** Sets CSS variables. The page's policy forbids `style` attributes, but not this. */
export function styled<Target extends HTMLElement>(element: Target, variables: Record<string, number>): Target {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, String(value));
  return element;
}

export function button(label: Child, onClick: () => void): HTMLButtonElement {
  const element = h('button', label);
  element.addEventListener('click', onClick);
  return element;
}

/** Writes out terminal escapes and characters that reorder text. Line breaks and tabs keep their meaning. */
export const visible = (text: string): string => text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, printable);
