/** A file or folder by its absolute path, or a page on the web. */
export type KnowledgeSource = { path: string } | { url: string };

/** A repository on Hugging Face, or a folder laid out like one. */
export type SearchModel = { repository: string } | { folder: string };

/** What `config/` reads and `tools/` acts on. It holds paths and whole URLs, so no client sees it. */
export interface KnowledgeSettings {
  collections: Record<string, KnowledgeSource[]>;
  /** Without one, search is by keywords alone. */
  embedder?: SearchModel;
  reranker?: SearchModel;
}
