"""The Errorbar service. Its Python modules are private: the HTTP API is the contract."""
