# %% [markdown]
# # How should we fire our tiles?
#
# Run this as a script, or cell by cell in an editor that reads `# %%`. It needs pandas. If no
# service is running, the client starts one.

# %%
import io

import pandas as pd

from errorbar import Client

client = Client()
tiles = pd.read_csv(io.BytesIO(client.example()))  # Or a data frame of your own.

# %% Fit, and read how well the model does on rows that it did not learn from.
model = client.fit(tiles, target="strength")
print(model)

# %% A notebook shows the picture.
model.plot("fit", feature="temperature")

# %% Will these two firings reach a strength of 45?
firings = pd.DataFrame({"temperature": [1000, 1120], "hours": [8, 8], "kiln": ["A", "B"]})
predicted = model.predict(firings, thresholds=[45])
print(firings.join(predicted[["mean", "lower", "upper", "probability_above_45"]]))

# %% What does each setting do?
print(model.effects())

# %% The strongest tile in a shift of 8 hours.
best = model.optimize("maximize", bounds={"hours": {"upper": 8}})
print(best[["temperature", "hours", "kiln", "mean", "lower", "upper"]])

# %% Which three firings would teach the model most?
print(model.suggest(count=3)[["temperature", "hours", "kiln"]])

# %% One file to pass on.
model.report().save("tiles.html")
