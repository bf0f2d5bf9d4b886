"""One verdict on a release: a policy, the steps that it asks for, and their findings judged."""
