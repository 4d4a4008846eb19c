/** What a login yields: the `status` of Kubernetes' ExecCredential. */
export interface Credential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Keeps a credential until it expires or is refused. Calls that overlap share one login, which may prompt the user. */
export class Login {
  readonly #logIn: () => Promise<Credential>;
  #credential: Credential | undefined;
  #pending: Promise<Credential> | undefined;

  constructor(logIn: () => Promise<Credential>) {
    this.#logIn = logIn;
  }

  async credential(): Promise<Credential> {
    const isExpired = Date.parse(this.#credential?.expirationTimestamp ?? '') <= Date.now();
    if (this.#credential && !isExpired) return this.#credential;
    this.#pending ??= this.#logIn().finally(() => (this.#pending = undefined));
    return (this.#credential = await this.#pending);
  }

  forget(): void {
    this.#credential = undefined;
  }
}
