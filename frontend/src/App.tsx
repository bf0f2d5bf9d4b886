import { useLayoutEffect } from "preact/hooks";
import { adjust, throughLinks, useRoute } from "./host/route";
import { urlOf } from "./host/server";
import { isEmbedded } from "./host/tensorboard";
import { FilesState } from "./host/useAnswer";
import { useModels } from "./host/useModels";
import { Link } from "./parts/links";
import { Prose } from "./parts/Prose";
import { Busy, Problem } from "./parts/states";
import { ModelPage } from "./views/ModelPage";
import { Repository } from "./views/repository/Repository";
import { VIEWS } from "./views/views";

function Page() {
  const { list, error } = useModels();
  const route = throughLinks(useRoute(), list?.links ?? {});
  // A logdir with one model opens on it. The address names it, so a link outlasts a second model.
  const only = list?.models.length === 1 && list.complete ? list.models[0] : undefined;
  useLayoutEffect(() => {
    if (only && !route.model) adjust({ model: only.path });
  });
  if (!list)
    return (
      <main class="page">
        {error ? <Problem text={error} /> : <Busy text="Looking for models…" />}
      </main>
    );

  const model = route.model ? list.models.find(({ path }) => path === route.model) : only;
  const notices = [...(error ? [error] : []), ...list.notices];
  return (
    <>
      {notices.map((notice) => (
        <p class="notice" role="status">
          <Prose text={notice} />{" "}
        </p>
      ))}
      {model ? (
        <ModelPage model={model} list={list} route={route} views={VIEWS} />
      ) : route.model ? (
        <main class="page stack">
          {list.complete ? (
            <Problem text={`${route.model} is not in the logdir.`} />
          ) : (
            <Busy text="Looking for it…" />
          )}
          <Link to={{}}>All models</Link>
        </main>
      ) : (
        <FilesState.Provider value={String(list.revision)}>
          <Repository list={list} route={route} />
        </FilesState.Provider>
      )}
    </>
  );
}

export const App = () => (
  <>
    {!isEmbedded && (
      <header class="banner">
        <Link to={{}}>Models</Link>
        <a href={urlOf("../../../#modelview")}>Open the rest of TensorBoard</a>
      </header>
    )}
    <Page />
  </>
);
