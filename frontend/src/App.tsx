import { useRoute } from "./host/route";
import { isEmbedded, tensorBoardUrl } from "./host/tensorboard";
import { useModels } from "./host/useModels";
import { Link } from "./parts/links";
import { Busy, Problem } from "./parts/states";
import { ModelPage } from "./views/ModelPage";
import { Repository } from "./views/repository/Repository";

function Page() {
  const route = useRoute();
  const { list, error } = useModels();
  if (!list)
    return (
      <main class="page">
        {error ? <Problem text={error} /> : <Busy text="Looking for models…" />}
      </main>
    );

  const only = list.models.length === 1 && list.complete ? list.models[0] : undefined;
  const model = route.model ? list.models.find(({ path }) => path === route.model) : only;
  const notices = [...(error ? [error] : []), ...list.notices];
  return (
    <>
      {notices.map((notice) => (
        <p class="notice" role="status">
          {notice}
        </p>
      ))}
      {model ? (
        <ModelPage
          key={`${model.path} ${model.modified} ${model.size}`}
          model={model}
          list={list}
          route={route}
        />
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
        <Repository list={list} route={route} />
      )}
    </>
  );
}

export const App = () => (
  <>
    {!isEmbedded && (
      <header class="banner">
        <Link to={{}}>Models</Link>
        <a href={tensorBoardUrl}>Open the rest of TensorBoard</a>
      </header>
    )}
    <Page />
  </>
);
